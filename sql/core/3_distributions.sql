-- Macros expand as text. list_transform([x], lambda v_: …)[1] gives x a name, so that it is bound and computed once.

CREATE OR REPLACE MACRO _log1p(u_) AS CASE WHEN 1 + u_ = 1 THEN u_ ELSE ln(1 + u_) * u_ / ((1 + u_) - 1) END;

-- ln(1 / B(a, 1/2)). For a large a, a series spares subtracting two large numbers.
CREATE OR REPLACE MACRO _t_log_scale(a_) AS
CASE WHEN a_ < 100 THEN lgamma(a_ + 0.5) - lgamma(a_)
     ELSE ln(a_) / 2 - 1 / (8 * a_) + 1 / (192 * a_ * a_ * a_) END - ln(pi()) / 2;

-- The continued fraction of the incomplete beta function I(x; p, q), two terms at a time from the innermost.
CREATE OR REPLACE MACRO _beta_fraction(p_, q_, x_) AS list_reduce(
    range(41, -1, -1)::DOUBLE[],
    lambda rest_, m_: 1 - (p_ + m_) * (p_ + q_ + m_) * x_ / ((p_ + 2 * m_) * (p_ + 2 * m_ + 1))
        / (1 + (m_ + 1) * (q_ - m_ - 1) * x_ / ((p_ + 2 * m_ + 1) * (p_ + 2 * m_ + 2)) / rest_)
);

-- The arguments of that fraction for u = t² / df and a = df / 2. They swap where t is far out in the tail.
CREATE OR REPLACE MACRO _t_as_beta(u_, a_) AS {
    'far': u_ * (a_ + 1) > 1.5,
    'p': CASE WHEN u_ * (a_ + 1) > 1.5 THEN a_ ELSE 0.5 END,
    'q': CASE WHEN u_ * (a_ + 1) > 1.5 THEN 0.5 ELSE a_ END,
    'x': CASE WHEN u_ * (a_ + 1) > 1.5 THEN 1 ELSE u_ END / (1 + u_),
    'front': exp(_t_log_scale(a_) - a_ * _log1p(u_)) * sqrt(u_ / (1 + u_))
};

-- P(T > t) for t > 0, from the continued fraction of the incomplete beta function on the side where it converges.
CREATE OR REPLACE MACRO _t_tail(t_, df_) AS list_transform(
    list_transform([{'u': t_ * t_ / df_, 'a': df_ / 2}], lambda s_: _t_as_beta(s_.u, s_.a)),
    lambda b_: CASE WHEN b_.far THEN 0 ELSE 0.5 END
             + CASE WHEN b_.far THEN 0.5 ELSE -0.5 END * b_.front / b_.p / _beta_fraction(b_.p, b_.q, b_.x)
)[1];

--- The probability that Student's t with df_ degrees of freedom is at most t_. NULL unless df_ is positive.
CREATE OR REPLACE MACRO t_cdf(t_, df_) AS list_transform([{'t': t_::DOUBLE, 'df': df_::DOUBLE}], lambda c_:
    CASE WHEN c_.df > 0 AND NOT isnan(c_.t) AND NOT isnan(c_.df) THEN
        (c_.t > 0)::INT + CASE WHEN c_.t > 0 THEN -1 ELSE 1 END * _t_tail(least(abs(c_.t), 1e150), least(c_.df, 1e9))
    END
)[1];

-- A value of t that is at least the one with this probability above it.
CREATE OR REPLACE MACRO _t_upper_bound(tail_, df_) AS
CASE WHEN tail_ > 0.25 THEN 4 * (0.5 - tail_) ELSE sqrt(df_ * (pow(2 * tail_, -2 / df_) - 1)) END;

-- A step of Newton's method on ln P against ln t. That curve is concave, so the steps descend without overshooting.
CREATE OR REPLACE MACRO _t_closer(t_, tail_, df_) AS list_transform([_t_tail(t_, df_)], lambda above_:
    t_ * exp(
        ln(above_ / tail_) * above_ / t_ * sqrt(df_)
        / exp(_t_log_scale(df_ / 2) - (df_ + 1) / 2 * ln(1 + t_ * t_ / df_))
    )
)[1];

--- The value that Student's t stays below with the probability p_. NULL unless 0 < p_ < 1 and df_ is at least 1.
CREATE OR REPLACE MACRO t_quantile(p_, df_) AS list_transform(
    list_transform([{'p': p_::DOUBLE, 'df': df_::DOUBLE}], lambda g_: {
        'sign': sign(g_.p - 0.5), 'tail': least(g_.p, 1 - g_.p), 'df': CASE WHEN g_.df >= 1 THEN least(g_.df, 1e9) END
    }),
    lambda w_: CASE
        WHEN w_.df IS NULL OR w_.tail IS NULL OR NOT w_.tail > 0 THEN NULL
        WHEN w_.sign = 0 THEN 0
        ELSE w_.sign * list_reduce(
            [_t_upper_bound(w_.tail, w_.df), 0, 0, 0, 0, 0],  -- Each 0 stands for a step.
            lambda guess_, step_: _t_closer(guess_, w_.tail, w_.df)
        )
    END
)[1];

CREATE OR REPLACE MACRO _normal_density(at_) AS exp(-at_ * at_ / 2) / sqrt(2 * pi());

CREATE OR REPLACE MACRO _normal_series(at_) AS
list_reduce(range(61, 1, -2)::DOUBLE[], lambda rest_, k_: 1 + at_ * at_ / k_ * rest_);

CREATE OR REPLACE MACRO _normal_fraction(at_) AS
list_reduce(range(70, 0, -1)::DOUBLE[], lambda rest_, k_: abs(at_) + k_ / rest_);

-- A series near the middle, and Laplace's continued fraction in the tails.
--- The probability that a standard normal variable is at most z_.
CREATE OR REPLACE MACRO normal_cdf(z_) AS list_transform([z_::DOUBLE], lambda x_:
    CASE WHEN abs(x_) < 2.5 THEN 0.5 + _normal_density(x_) * x_ * _normal_series(x_)
         ELSE (x_ > 0)::INT - sign(x_) * _normal_density(x_) / _normal_fraction(x_) END
)[1];
