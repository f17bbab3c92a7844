-- Choosing cases, renaming them, and the rules of warphouse.toml.

-- text_ is one text or a list, of which the subject or its label must hold any.
CREATE OR REPLACE MACRO _passes(subject_, label_, metric_, text_, metrics_) AS
(text_ IS NULL OR list_bool_or(list_transform(
    coalesce(_as_list(text_), [text_::VARCHAR]),
    lambda part_: contains(lower(concat(subject_, ' ', label_)), lower(part_))
)) IS NOT false) AND _among(metric_, metrics_);

-- Each rule is REGEX=REPLACEMENT, split at the first = that has no backslash before it.
CREATE OR REPLACE MACRO _renamed(subject_, rules_) AS CASE WHEN len(rules_) = 0 THEN subject_ ELSE
list_reduce(list_prepend(subject_, rules_), lambda text_, rule_: regexp_replace(
    text_, regexp_extract(rule_, '^(?:\\.|[^\\=])*'), replace(regexp_replace(rule_, '^(?:\\.|[^\\=])*=', ''), '\=',
        '='), 'g'
)) END;

-- Only * and ? are special in a pattern. It becomes one for LIKE, as a regex would be compiled again for every case.
CREATE OR REPLACE MACRO _like_pattern(pattern_) AS
translate(regexp_replace(lower(pattern_), '[%_\\]', '\\\0', 'g'), '*?', '%_');

CREATE OR REPLACE MACRO _fits(name_, like_) AS like_ IS NULL OR lower(name_) LIKE like_ ESCAPE '\';

-- rules_ is a JSON list of objects, each with the patterns that choose its cases and with what it sets.
CREATE OR REPLACE MACRO _parsed_rules(rules_) AS list_transform(
    from_json(coalesce(rules_::VARCHAR, '[]'), '[{
        "cases": {"family": "VARCHAR", "subject": "VARCHAR", "metric": "VARCHAR", "machine": "VARCHAR",
                  "commit": "VARCHAR"},
        "sets": "MAP(VARCHAR, VARCHAR)"
    }]'),
    lambda rule_: {
        'family': _like_pattern(rule_.cases.family), 'subject': _like_pattern(rule_.cases.subject),
        'metric': _like_pattern(rule_.cases.metric), 'machine': _like_pattern(rule_.cases.machine),
        'commit': rule_.cases.commit, 'sets': rule_.sets, 'margin': rule_.sets['margin']::DOUBLE,
        'better': rule_.sets['better'], 'gates': rule_.sets['gates']::BOOLEAN,
        'ignored': rule_.sets['ignored']::BOOLEAN, 'accepted': rule_.sets['accepted'],
        'accepted_up_to': rule_.sets['accepted_up_to']::DOUBLE
    }
);

CREATE OR REPLACE MACRO _fitting_rules(rules_, family_, subject_, label_, metric_, machine_) AS list_filter(
    _parsed_rules(rules_),
    lambda rule_: _fits(family_, rule_.family) AND _fits(metric_, rule_.metric) AND _fits(machine_, rule_.machine)
                  AND (_fits(subject_, rule_.subject) OR _fits(label_, rule_.subject))
);

-- What the rules set for one case. The last rule that sets a field wins, and a bound stays with its own acceptance.
CREATE OR REPLACE MACRO _case_rule(rules_, family_, subject_, label_, metric_, machine_) AS
CASE WHEN rules_ IS NOT NULL THEN list_transform(
    [_fitting_rules(rules_, family_, subject_, label_, metric_, machine_)],
    lambda fitting_: {
        'margin': list_filter(fitting_, lambda rule_: rule_.margin IS NOT NULL)[-1].margin,
        'better': list_filter(fitting_, lambda rule_: rule_.better IS NOT NULL)[-1].better,
        'gates': list_filter(fitting_, lambda rule_: rule_.gates IS NOT NULL)[-1].gates,
        'ignored': list_filter(fitting_, lambda rule_: rule_.ignored IS NOT NULL)[-1].ignored,
        'accepted': list_filter(fitting_, lambda rule_: rule_.accepted IS NOT NULL)[-1].accepted,
        'accepted_up_to': list_filter(fitting_, lambda rule_: rule_.accepted IS NOT NULL)[-1].accepted_up_to
    }
)[1] END;

-- Why a case's rule keeps a regression of this ratio from failing a gate, or NULL.
CREATE OR REPLACE MACRO _excuse(rule_, ratio_) AS CASE
    WHEN rule_.gates = false THEN 'this metric does not gate'
    WHEN rule_.accepted IS NOT NULL AND (rule_.accepted_up_to IS NULL OR abs(ratio_ - 1) <= rule_.accepted_up_to)
        THEN 'accepted: ' || rule_.accepted END;
