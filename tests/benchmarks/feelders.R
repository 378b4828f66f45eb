# The loop of examples/feelders-waveform.toml, with rpart and norm. The class is two dummy columns.
library(rpart)
library(norm)

waves <- t(sapply(c(7, 15, 11), function(peak) pmax(6 - abs(1:21 - peak), 0)))

waveform <- function(rows) {
  class <- rep(1:3, length.out = rows)
  share <- runif(rows)
  x <- share * waves[c(1, 1, 2)[class], ] + (1 - share) * waves[c(2, 3, 3)[class], ]
  list(x = x + rnorm(rows * 21), class = factor(class))
}

probabilities <- function(x, class, test) {
  tree <- rpart(class ~ ., data.frame(x, class), cp = 0.001, xval = 10)
  best <- tree$cptable[which.min(tree$cptable[, "xerror"]), "CP"]
  predict(prune(tree, best), test)
}

# `steps` between imputations is NA for the paper's rule: twice EM's iterations.
trial <- function(train, test, mechanism, rate, steps) {
  x <- train$x
  if (mechanism == "mcar") x[runif(length(x)) < rate] <- NA else x[runif(nrow(x)) < rate, 3:21] <- NA
  new <- data.frame(test$x)
  error <- function(p) mean(max.col(p, "first") != as.integer(test$class))
  joint <- cbind(x, train$class == 2, train$class == 3)
  summaries <- prelim.norm(joint)
  said <- capture.output(theta <- em.norm(summaries))
  if (is.na(steps)) steps <- 2 * lengths(regmatches(said[2], gregexpr("[0-9]+", said[2])))
  imputed <- function(theta) probabilities(imp.norm(summaries, theta, joint)[, 1:21], train$class, new)
  errors <- c(error(probabilities(x, train$class, new)), error(imputed(theta)))
  if (mechanism == "mcar") {
    total <- 0
    for (i in 1:5) {
      theta <- da.norm(summaries, theta, steps = steps)
      total <- total + imputed(theta)
    }
    errors <- c(errors, error(total))
  }
  errors
}

feelders <- function(repeats, rates, steps = NA) {
  rngseed(1)
  errors <- c()
  for (i in seq_len(repeats)) {
    train <- waveform(300)
    test <- waveform(3000)
    for (mechanism in c("mcar", "block")) {
      for (rate in rates) errors <- c(errors, trial(train, test, mechanism, rate, steps))
    }
  }
  errors
}
