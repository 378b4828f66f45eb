# Little's statistic from the norm package's EM estimate, for tests/data/files/little.csv.
# Run from the project's root, with an R that has norm.
library(norm)
little <- function(x) {
  x <- as.matrix(x)
  s <- prelim.norm(x)
  fit <- getparam.norm(s, em.norm(s, showits = FALSE, criterion = 1e-12, maxits = 1e5))
  statistic <- 0; df <- -ncol(x)
  for (rows in split(seq_len(nrow(x)), apply(is.na(x), 1, paste, collapse = ""))) {
    seen <- !is.na(x[rows[1], ])
    gap <- colMeans(x[rows, seen, drop = FALSE]) - fit$mu[seen]
    statistic <- statistic + length(rows) * sum(gap * solve(fit$sigma[seen, seen], gap))
    df <- df + sum(seen)
  }
  data.frame(statistic, df, p_value = pchisq(statistic, df, lower.tail = FALSE))
}
heart <- Filter(is.numeric, read.csv("src/lacunar/datasets/heart.csv"))
write.csv(airquality, "tests/data/files/airquality.csv", row.names = FALSE)
results <- cbind(table = c("airquality", "heart"), rbind(little(airquality), little(heart)))
write.csv(results, "tests/data/files/little.csv", row.names = FALSE)
