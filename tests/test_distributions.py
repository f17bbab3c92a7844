import pytest
from scipy import stats

DEGREES = [1, 1.3, 2, 4.7, 30, 199, 201, 1e5]


def grid(house, expression, values):
    query = f"SELECT x, df, {expression} FROM unnest($xs::DOUBLE[]) a (x), unnest($dfs::DOUBLE[]) b (df)"
    rows = house.sql(query, {"xs": values, "dfs": DEGREES}).rows()
    assert len(rows) == len(values) * len(DEGREES)
    return rows


def test_the_t_distribution_agrees_with_scipy(house):
    for t, df, found in grid(house, "t_cdf(x, df)", [-1e4, -20, -3, -1.74, -1.7, -0.01, 0, 0.3, 5]):
        assert found == pytest.approx(stats.t.cdf(t, df), rel=1e-9, abs=1e-300)
    for p, df, found in grid(house, "t_quantile(x, df)", [1e-9, 0.025, 0.26, 0.499, 0.6, 0.95, 0.975]):
        assert found == pytest.approx(stats.t.ppf(p, df), rel=1e-9)


def test_the_normal_distribution_agrees_with_scipy(house):
    for z, _, found in grid(house, "normal_cdf(x)", [-30, -6, -2.5, -2.49, -1, 0, 0.4, 2.51, 9]):
        assert found == pytest.approx(stats.norm.cdf(z), rel=1e-11, abs=0)


def test_outside_their_domains_they_are_null(house):
    query = (
        "SELECT t_cdf(1, 0), t_cdf(NULL, 3), t_cdf(1, NULL), t_quantile(0, 3), t_quantile(0.9, NULL), normal_cdf(NULL)"
    )
    assert house.sql(query).row(0) == (None,) * 6
