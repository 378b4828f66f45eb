# Records mice's and mitml's answers for tests/data/pooling. Run in that folder.
suppressMessages({ library(mice); library(mitml) })
set.seed(1); n <- 80
d <- data.frame(x = rnorm(n), z = rnorm(n), g = factor(sample(c("a", "b", "c"), n, TRUE)))
d$y <- d$x + as.integer(d$g) / 2 + rnorm(n)
d$event <- factor(ifelse(runif(n) < plogis(d$x), "yes", "no"))
d$count <- rpois(n, exp(0.5 + 0.4 * d$z))
for (column in c("x", "z", "y")) d[[column]] <- round(d[[column]], 3)
for (column in c("x", "z", "g")) d[[column]][sample(n, 20)] <- NA
imputed <- mice(d, m = 5, printFlag = FALSE)
write.csv(complete(imputed, "long"), "completed.csv", row.names = FALSE, quote = FALSE)
exact <- glm.control(epsilon = 1e-14, maxit = 100)
fits <- list(
  linear = with(imputed, lm(y ~ x + z + g)),
  logistic = with(imputed, glm(event ~ x + z + g, binomial, control = exact)),
  poisson = with(imputed, glm(count ~ x + z + g, poisson, control = exact))
)
pooled <- lapply(names(fits), function(family) {
  p <- pool(fits[[family]]); s <- summary(p, conf.int = TRUE)
  data.frame(family, estimate = s$estimate, se = s$std.error, df = s$df, p_value = s$p.value,
             ci_low = s[["2.5 %"]], ci_high = s[["97.5 %"]], fmi = p$pooled$fmi)
})
write.csv(do.call(rbind, pooled), "mice.csv", row.names = FALSE, quote = FALSE)
tables <- mids2mitml.list(imputed)
full <- with(tables, lm(y ~ x + z + g))
d1 <- function(terms, null, df) {
  test <- testModels(full, null, method = "D1", df.com = if (is.finite(df)) df)$test
  data.frame(terms, df_complete = df, statistic = test[1], df = test[3], p_value = test[4])
}
no_g <- with(tables, lm(y ~ x + z)); no_z <- with(tables, lm(y ~ x + g)); only_x <- with(tables, lm(y ~ x))
write.csv(rbind(d1("g", no_g, Inf), d1("g", no_g, 75), d1("z", no_z, Inf), d1("g z", only_x, 75)),
          "mitml.csv", row.names = FALSE, quote = FALSE)
