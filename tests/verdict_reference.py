"""docs/method.md's rule in NumPy and SciPy, for one pool of positive times that lie near each other, and one new run.

`base` has the logarithms of samples by run, case and sample, and `new` by case and sample.
"""

from types import SimpleNamespace

import numpy as np
from scipy import stats

MARGIN, ALPHA = 0.02, 0.05
ALLOWED = np.log1p(MARGIN)


def trimmed_mean(values):
    cut = max(1, len(values) // 10) * (len(values) >= 5)
    return np.sort(values)[cut : len(values) - cut].mean()


def difference(base, new, trim):
    """Welch's step, error and degrees of freedom, or with `trim` Yuen's."""
    means, errors, dfs = [], [], []
    for values in (base, new):
        cut = max(1, len(values) // 10) * trim
        kept, ordered = len(values) - 2 * cut, np.sort(values)
        clipped = np.clip(values, ordered[cut], ordered[-cut - 1])
        means.append(ordered[cut : len(values) - cut].mean())
        errors.append(((clipped - clipped.mean()) ** 2).sum() / (kept * (kept - 1)) if kept > 1 else np.nan)
        dfs.append(kept - 1 or np.nan)
    df = sum(errors) ** 2 / sum(error**2 / df for error, df in zip(errors, dfs, strict=True))
    return SimpleNamespace(step=means[1] - means[0], se=np.sqrt(sum(errors)), df=df)


def deviation(jumps):
    cap = min(2 * np.quantile(abs(jumps), 0.75, method="lower"), 3 * jumps.max(), -3 * jumps.min())
    return np.sqrt(np.mean(np.minimum(jumps**2, cap**2)) / 2) if cap >= 0 else np.nan


def blended(own, count, other, weight):
    return other if np.isnan(own) else np.sqrt((count * own**2 + weight * other**2) / (count + weight))


def degrees(tail_ratio, values, share, count):
    fitted = (1 - 1.27 / (1.27 + 0.6 * np.log(max(tail_ratio / 3.45, 1)))) / 0.6
    weight = share * (values * fitted + 100 * 0.25) / (values + 100)
    return round(min(max(1 / (weight + 1 / count), 4), count), 1)


def spikes(series, drift):
    inner = range(1, len(series) - 1)
    heights = (series[at] - max(min(series[max(at - 4, 0) : at]), min(series[at + 1 : at + 5])) for at in inner)
    return sorted((height for height in heights if height > 4 * drift), reverse=True)


def learned_drifts(points):
    jumps = np.diff(points, axis=0)
    shifts = np.median(jumps, axis=1)
    own = (jumps - shifts[:, None]).T
    typical = np.nanmedian([deviation(each) for each in own])
    drifts = np.array([blended(deviation(each), len(each), typical, 2) for each in own])
    middle, high = np.quantile(abs(own) / drifts[:, None], [0.5, 0.98])
    for each, drift in zip(own, drifts, strict=True):
        count = 4 if np.isnan(deviation(each)) else len(each) + 2
        series = np.cumsum([0, *each]) * (abs(each).max() > 4 * drift)
        yield SimpleNamespace(
            se=drift,
            df=degrees(high / middle, own.size, 2 * drift**2 / (drift**2 + typical**2), count),
            shared=blended(deviation(shifts), len(shifts), typical, 1),
            shared_df=3 if np.isnan(deviation(shifts)) else min(len(shifts) + 1, 5),
            spikes={1: spikes(series, drift), -1: spikes(-series, drift)},
            share=None,
        )


def scatter(changes):
    steps, count = np.array([each.step for each in changes]), len(changes)
    se = min(1.4826 * stats.median_abs_deviation(steps), 4.7 * np.quantile(abs(steps), 0.25))
    share = max(1 - (np.nan_to_num(np.median([each.se for each in changes])) / se) ** 2, 0)
    low, first, middle, third, high = np.quantile(steps, [0.01, 0.25, 0.5, 0.75, 0.99])
    df = degrees(min(middle - low, high - middle) / ((third - first) / 2), count, share, count / 2)
    shared = se * np.sqrt(max(share, 1 / count))
    return SimpleNamespace(se=se, df=df, shared=shared, shared_df=4, spikes={1: [], -1: []}, share=share)


def level_runs(points, new, drift):
    """Of the last five runs, those that stand at the base's level; and how far that has moved on."""
    latest = points[-5:]
    level = middle = np.quantile(latest, 0.5, method="lower")
    reach, (second, last) = max(3 * np.hypot(drift.se, drift.shared), MARGIN), latest[-2:] - middle
    if abs(last) > reach and abs(new - latest[-1]) < abs(new - middle):
        level = latest[-1]
    elif last * second > 0 and min(abs(last), abs(second)) > reach:
        level = middle + min(last, second, key=abs)
    return len(points) - len(latest) + np.flatnonzero(abs(latest - level) <= reach + 1e-12), level - middle


def change(base, new, drift, young_move=0):
    welch = difference(base, new, trim=False)
    yuen = difference(base, new, trim=True) if min(len(base), len(new)) >= 5 else None

    def is_clear(each):
        return abs(each.step) - ALLOWED > stats.t.ppf(0.975, each.df) * each.se

    def p(sign):
        tails = [stats.t.sf((sign * each.step - ALLOWED) / each.se, each.df) for each in (welch, yuen) if each]
        return min(1, len(tails) * min(tails)) if len(new) > 1 else np.nan

    contradicts = yuen and is_clear(yuen) and np.sign(yuen.step) * welch.step <= ALLOWED
    estimate = yuen if yuen and not is_clear(welch) and (welch.se > 3 * yuen.se or contradicts) else welch
    is_base_young = young_move != 0 and -1 <= estimate.step / young_move <= 0
    tests = {1: p(1), -1: p(-1)}
    return SimpleNamespace(**vars(estimate), robust=yuen or welch, p=tests, drift=drift, is_base_young=is_base_young)


def changes(base, new):
    if len(base) == 1:
        found = [change(*sides, None) for sides in zip(base[0], new, strict=True)]
        drift = scatter([each.robust for each in found]) if len(found) >= 16 else None
        return [SimpleNamespace(**vars(each) | {"drift": drift}) for each in found]
    points, found = np.apply_along_axis(trimmed_mean, 2, base), []
    for case, drift in enumerate(learned_drifts(points)):
        runs, moved = level_runs(points[:, case], trimmed_mean(new[case]), drift)
        drift.se, drift.shared = np.array([drift.se, drift.shared]) * np.sqrt(1 / len(runs) + 1)
        found.append(change(base[runs, case].ravel(), new[case], drift, moved * (len(runs) == 1)))
    return found


def add_tests(cases):
    """Gives each case its p-values, as the samples and the drift together have them."""
    first, shift, third = np.quantile([case.step for case in cases], [0.25, 0.5, 0.75])
    for case in cases:
        sign, drift = int(np.sign(case.step)), case.drift
        case.shift, case.shift_p, case.plain_p = shift, np.nan, np.nan
        if drift:
            shared = np.median([each.drift.shared for each in cases])
            size = abs(case.step) - max(sign * np.sign(shift) * min(abs(shift), 2 * shared), 0)
            near = [spike for spike in drift.spikes[sign] if spike <= 2 * size]
            spike = max([*near[:1], *drift.spikes[sign][1:2], 0])
            case.plain_p, drift_p = stats.t.sf((size - np.array([ALLOWED, max(spike, ALLOWED)])) / drift.se, drift.df)
            case.p = {sign: np.fmax(drift_p, case.p[sign]), -sign: 1}
            if min(first / shift, third / shift) > 1 / 3 and case.step / shift > 0.5 and abs(case.step) > ALLOWED:
                case.shift_p = stats.t.sf((abs(shift) - ALLOWED) / shared, drift.shared_df)


def verdicts(base, new):
    """Each case's verdict and q."""
    cases, has_samples = changes(base, new), new.shape[1] > 1
    add_tests(cases)
    corrected = np.minimum(*(stats.false_discovery_control([case.p[sign] for case in cases]) for sign in (1, -1)))
    for case, q in zip(cases, corrected, strict=True):
        drift, is_shared = case.drift, case.shift_p <= ALPHA / 5
        is_scatter = drift and drift.share is not None
        of_samples = stats.t.ppf(0.95, case.df) * case.se if has_samples else 0
        of_drift = stats.t.ppf(0.95, drift.df) * np.hypot(drift.se, drift.shared) if drift else 0
        is_drift = case.plain_p > ALPHA / 5 and not (is_scatter and drift.share <= 0.25)
        is_drift = is_drift and not (case.se > 2 * drift.se and of_samples > ALLOWED)
        if is_shared or q <= ALPHA:
            verdict = "undecided" if case.is_base_young else "worse" if case.step > 0 else "better"
        elif is_scatter and (not has_samples or (case.shift_p >= 0 and abs(case.shift) > ALLOWED)):
            verdict = "undecided"
        else:
            verdict = "same" if is_drift or abs(case.step) + max(of_samples, of_drift) <= ALLOWED else "undecided"
        if verdict == "same" and abs(case.step) >= np.log1p(5 * MARGIN):
            verdict = "undecided"
        yield verdict, min(q, case.shift_p) if is_shared else q
