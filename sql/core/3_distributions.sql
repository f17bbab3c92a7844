-- Macros expand as text. list_transform([x], lambda v_: …)[1] gives x a name, so that it is bound and computed once.

CREATE OR REPLACE MACRO _log1p(u_) AS CASE WHEN 1 + u_ = 1 THEN u_ ELSE ln(1 + u_) * u_ / ((1 + u_) - 1) END;

-- ln(1 / B(a, 1/2)). For a large a, a series spares subtracting two large numbers.
CREATE OR REPLACE MACRO _t_log_scale(a_) AS
CASE WHEN a_ < 100 THEN lgamma(a_ + 0.5) - lgamma(a_) ELSE ln(a_) / 2 - 1 / (8 * a_) + 1 / (192 * a_ * a_ * a_) END - ln(pi()) / 2;

-- P(T > t) for t > 0, from the continued fraction of the incomplete beta function on the side where it converges.
CREATE OR REPLACE MACRO _t_tail(t_, df_) AS list_transform(
    list_transform([{'u': t_ * t_ / df_, 'a': df_ / 2}], lambda s_: {
        'far': s_.u * (s_.a + 1) > 1.5,
        'p': CASE WHEN s_.u * (s_.a + 1) > 1.5 THEN s_.a ELSE 0.5 END,
        'q': CASE WHEN s_.u * (s_.a + 1) > 1.5 THEN 0.5 ELSE s_.a END,
        'x': CASE WHEN s_.u * (s_.a + 1) > 1.5 THEN 1 ELSE s_.u END / (1 + s_.u),
        'front': exp(_t_log_scale(s_.a) - s_.a * _log1p(s_.u)) * sqrt(s_.u / (1 + s_.u))
    }),
    lambda b_: CASE WHEN b_.far THEN 0 ELSE 0.5 END + CASE WHEN b_.far THEN 0.5 ELSE -0.5 END * b_.front / b_.p / list_reduce(
        range(41, -1, -1)::DOUBLE[],
        lambda rest_, m_: 1 - (b_.p + m_) * (b_.p + b_.q + m_) * b_.x / ((b_.p + 2 * m_) * (b_.p + 2 * m_ + 1))
            / (1 + (m_ + 1) * (b_.q - m_ - 1) * b_.x / ((b_.p + 2 * m_ + 1) * (b_.p + 2 * m_ + 2)) / rest_)
    )
)[1];

--- The probability that Student's t with df_ degrees of freedom is at most t_. NULL unless df_ is positive.
CREATE OR REPLACE MACRO t_cdf(t_, df_) AS list_transform([{'t': t_::DOUBLE, 'df': df_::DOUBLE}], lambda c_:
    CASE WHEN c_.df > 0 AND NOT isnan(c_.t) AND NOT isnan(c_.df) THEN
        (c_.t > 0)::INT + CASE WHEN c_.t > 0 THEN -1 ELSE 1 END * _t_tail(least(abs(c_.t), 1e150), least(c_.df, 1e9))
    END
)[1];

-- Newton's method on ln P against ln t. That curve is concave, so it descends from an upper bound without overshooting.
--- The value that Student's t stays below with the probability p_. NULL unless 0 < p_ < 1 and df_ is at least 1.
CREATE OR REPLACE MACRO t_quantile(p_, df_) AS list_transform(
    list_transform([{'p': p_::DOUBLE, 'df': df_::DOUBLE}], lambda g_: {
        'sign': sign(g_.p - 0.5), 'tail': least(g_.p, 1 - g_.p), 'df': CASE WHEN g_.df >= 1 THEN least(g_.df, 1e9) END
    }),
    lambda w_: CASE WHEN w_.df IS NULL OR w_.tail IS NULL OR NOT w_.tail > 0 THEN NULL WHEN w_.sign = 0 THEN 0 ELSE
        w_.sign * list_reduce(
            [CASE WHEN w_.tail > 0.25 THEN 4 * (0.5 - w_.tail) ELSE sqrt(w_.df * (pow(2 * w_.tail, -2 / w_.df) - 1)) END,
             0, 0, 0, 0, 0],
            lambda guess_, step_: list_transform([_t_tail(guess_, w_.df)], lambda above_: guess_ * exp(
                ln(above_ / w_.tail) * above_ / guess_ * sqrt(w_.df)
                / exp(_t_log_scale(w_.df / 2) - (w_.df + 1) / 2 * ln(1 + guess_ * guess_ / w_.df))
            ))[1]
        )
    END
)[1];

-- A series near the middle, and Laplace's continued fraction in the tails.
--- The probability that a standard normal variable is at most z_.
CREATE OR REPLACE MACRO normal_cdf(z_) AS list_transform([z_::DOUBLE], lambda x_:
    CASE WHEN abs(x_) < 2.5 THEN
        0.5 + exp(-x_ * x_ / 2) / sqrt(2 * pi()) * x_ * list_reduce(range(61, 1, -2)::DOUBLE[], lambda rest_, k_: 1 + x_ * x_ / k_ * rest_)
    ELSE (x_ > 0)::INT - sign(x_) * exp(-x_ * x_ / 2) / sqrt(2 * pi())
        / list_reduce(range(70, 0, -1)::DOUBLE[], lambda rest_, k_: abs(x_) + k_ / rest_)
    END
)[1];
