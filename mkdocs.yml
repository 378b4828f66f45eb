site_name: Lacunar
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Choosing a strategy: index.md
  - Your table:
      - Files: files.md
      - Profile: profile.md
      - Making holes: amputation.md
  - Methods:
      - Imputing and pooling: imputation.md
      - chained: methods/chained.md
      - general-location: methods/general-location.md
      - regression: methods/regression.md
      - forest: methods/forest.md
      - knn: methods/knn.md
      - svd: methods/svd.md
      - Trees: trees.md
      - Ranking: ranking.md
  - Comparing:
      - Compare: compare.md
      - Reconstruction and inference: evaluators.md
      - Studies: studies.md
  - Extending:
      - Plugins: plugins.md
      - scikit-learn: sklearn.md
  - Look-up:
      - Commands and API: reference.md
      - Coming from mice, rpart or scikit-learn: coming-from.md
      - Feelders (1999): papers/feelders.md
      - Seijo-Pardo et al. (2018): papers/seijo-pardo.md
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md
