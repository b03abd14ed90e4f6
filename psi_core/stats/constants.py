"""The numbers that decide verdicts, each with its reason. Changing one calls for a new METHOD_VERSION.

Those that protect customers are in `psi_core.privacy`. Those that a user can set are only defaults here.
"""

from typing import NamedTuple


class Size(NamedTuple):
    """How large a change of a share must be: by which factor up or down, and by what part of all rows."""

    rise: float
    fall: float | None
    least: float


# Default thresholds

PSI_THRESHOLDS = {10: (0.10, 0.25), 30: (0.14, 0.35)}
"""Warning and critical, by number of bins, and in a straight line between. More bins see more of any shift."""
MISSING_RATE_THRESHOLDS = (0.03, 0.05)
"""Warning and critical for a change in the share of missing values. Healthy feeds wander by a point or two."""
CUTOFF_THRESHOLDS = (1.25, 2.0)
"""Warning and critical for the factor by which a decision's odds move. Odds treat 1% and 99% alike."""

WORSE_FACTOR = 2
"""An acknowledged alert opens again once its value is this many times as far. Smaller swings are the same fault."""

# Sampling noise

SCORE_BUDGET, FEATURE_BUDGET, SEGMENT_BUDGET = 0.005, 0.01, 0.01
"""The chance that noise alone raises an alert in a period. Each is shared by its columns, so width adds no alarms."""
PSI_PART, RATE_PART = 0.5, 0.25
"""How a column's budget is spent: on PSI, on its missing rate, and on the shares that ten bins hide."""
SHARE_PART = 0.2
"""That last part is split among missing rows, rare values, tails, piles and values out of range."""
MIN_ROWS = 30
"""With fewer rows even a large shift can hide, so nothing is called stable and no check is cleared."""
CLEARING_PART, CLEARING_ROWS = 0.5, 3
"""A small feed clears an alert with this part of the rows that raised it, if a lasting fault would touch so many."""
DIGITS = 12
"""A value is rounded to this before it meets a threshold, so that 0.05 - 0.02 is not above 0.03."""

# Rules about a column

TAILS, TAIL_SIZE = (0.01, 0.05), Size(2.5, 2.5, 0.005)
"""A score's tails, at each end. A shift of the whole score that PSI calls stable moves them by less than this."""
PILE_SIZE, PILE_NEIGHBOURS = Size(2, None, 0.02), (0.01, 0.05)
"""A pile in one cell. On each side, the first share of the rows must not gain with it, nor the second lose to it."""
PILE_MOVED = 0.5
"""If its neighbours account for more of a pile than this, a common value has only moved a little."""
TOLD_AS_DRIFT = 0.5
"""A change is left to a drift alert if, against the usual periods, PSI reaches this part of the warning threshold."""
RARE_SHARE, VALUE_SIZE = 0.05, Size(2.5, 5, 0.003)
"""A value is rare up to this share, and a fall counts once it has all but died. PSI sees a common one change."""
MISSING_SIZE = Size(2.5, None, 0.01)
"""A missing rate that multiplies while it stays under its thresholds."""
NEW_CATEGORY_SHARE = 0.01
"""The share of rows that makes a new value a finding. Rarer new values turn up all the time."""
FEW_PERIODS, FIRST_WANDER = 3, 0.15
"""So few periods show nothing of their own spread. A share is then taken to wander by this part of itself."""
WANDER_MARGIN = 6
"""The variance that a share has shown counts this many times, since a dozen periods can understate it."""
HABIT_TIMES = 2
"""What has come and gone so many times is a habit of the feed. Once may have been a fault."""
JUMP, CREEP = 0.5, 0.3
"""Drift is sudden if one step made this part of it, and gradual if recent periods made that part in small steps."""
NEAR_RANGE = 0.1
"""A value is out of range from this far outside: a part of the range's width, or of its end if that is smaller."""
OUT_OF_RANGE_SHARE = 0.01
"""The rise in rows outside the baseline's range that is a finding. A few new extremes are normal."""
MOSTLY_OTHER = 0.5
"""With more of the baseline's values in `(other)`, the bins cannot show that a column is stable."""
NOTABLE_PART = 0.1
"""The part of a PSI that a move, an empty bin or the missing bin needs before it is named as a cause."""
SEGMENT_PART, SEGMENT_LEAD = 2 / 3, 2
"""Drift is "mostly in" a segment that holds this part of it, at this many times the PSI of the other rows."""

# Rules about a period's rows

ROW_FACTORS = (2 / 3, 1.25)
"""A usual row count, as factors of the median. Holidays take rows away, so there is more room below."""
WIDE_ROW_FACTORS = (0.5, 1.75)
"""The same after few periods. Under the first, against the baseline, volume has collapsed however slowly it fell."""
ROW_DEVIATIONS = 5
"""An unusual row count is also this many standard deviations away, by its own spread and by chance."""
USUAL_PERIODS = 12
"""The usual row count is the median of at most this many recent periods: a quarter of weeks."""
MONTHLY_PART = 2 / 3
"""A peak or a dip is usual on a day of the month if this part of the earlier months had one like it."""
MONTHLY_MARGIN, MONTHLY_DEVIATIONS = 0.125, 3
"""Two such counts are alike within this part of the rows, which is half the usual room, or so many chance errors."""
QUIET_DAYS, QUIET_PART = 3, 0.25
"""Days that may pass without a row in a feed not yet known: a long weekend, or this part of a long period."""
QUIET_FILLED, WORKING_FILLED = 0.25, 0.75
"""A weekday that had rows less often than the first is quiet. One that had them as often as the second is relied on."""
EMPTY_DAY_ROWS = 12
"""Empty days are a finding where they usually have this many rows. Chance then empties them once in 160,000 times."""
REPEAT_CELLS = 20
"""Two periods with the same rows in this many cells or bins are not alike by chance."""

# Fitting a baseline

SAME_DATA_PSI = 0.01
"""A baseline's data counts as unchanged under this PSI, which a few late rows do not reach."""
FEW_VALUES = 20
"""Up to this many values, a column is a set of categories that each get a bin, and is not an identifier."""
OWN_BIN_ROWS, OWN_BIN_SHARE = 10, 0.01
"""What a value needs for a bin of its own, as a smaller bin is mostly noise. The share is for many-valued columns."""
GROUPED_ROWS = 50
"""What a category needs to join a group. Rarer ones were picked by luck, and would seem to shrink in every period."""
LIKE_WOE = 0.1
"""Categories whose weights of evidence are closer than this carry the same risk, and share a bin."""
NEARLY_ALL = 0.9
"""The share of its values that makes a text column numbers, dates or identifiers. It leaves room for stray values."""
MOST_PLACEHOLDERS = 28
"""Numbers mixed with so many words, such as NO HIT, are still a numeric column. SAS has 28 missing values."""
PLACEHOLDER_SHARE = 0.1
"""Such words, or zeros, in this share of the rows show that a typed source's text is amounts and not codes."""
SEQUENCE_SPREAD = 3
"""Distinct integers are serial numbers if their range is at most this many times the rows. Some numbers are skipped."""
EXPECTED_TIES = 10
"""Integers are serial numbers too if none repeats, where chance alone would make this many pairs equal."""
AUTO_BINS, AUTO_BINS_ROWS = 20, 100_000
"""`bins: auto` gives so many bins above so many rows, where each still holds thousands."""
NOTIONAL_ROWS = 10_000
"""The sample size assumed where a scorecard's documentation gives none. It holds a share of 12.34% exactly."""

# The fine grid

GRID_STEP, GRID_REACH = 0.025, 124
"""Cuts lie at quantiles this far apart on a normal scale, so many each way: at most 1% of the rows a cell."""
OWN_CELL_SHARE = 0.005
"""A value with this share of the rows gets a cell to itself, as no edge could part its rows."""
EDGE_ERROR = 0.01
"""The share of the rows by which a rolling edge may miss its quantile before the column's rows are read again."""

# What moved a score

LEAST_EXPLAINED = 0.5
"""The share of a score's variance that learnt points must explain, on rows they have not seen, to give effects."""
NEGLIGIBLE_EFFECT = 0.01
"""An effect of at most this many of the score's standard deviations counts as none."""
EXPLAINED_MOVE = 0.5
"""The part of a score's move that its features must explain, for one to be named or the model to be let off."""
LEARNING_ROWS, HELD_OUT = 100, 0.2
"""The fewest rows that points are learnt from, and the part of them that is kept unseen to test the points."""
FEATURE_GAIN, STEP_GAIN = 20, 8
"""The chi-squared that a feature's best step needs, which noise reaches in 1 of 500 features, and then each other."""
LEAST_SUPPORT = 3
"""The standard errors by which a feature's points must help, measured on the rows that they apply to."""
LEAST_OWN_PART = 2e-5
"""The share of the score's variance that a feature must explain beyond all the others. Near copies explain less."""
NEARLY_ADDITIVE = 0.02
"""With less of the variance left over, a score is a sum, and its ranks are not tried in its place."""
INPUT_SPREAD, INPUT_RANGE = 0.03, 0.5
"""On those ranks, an input moves all rows by the first of their standard deviation, or a few rows by the second."""

# Outcomes

GINI_THRESHOLDS = (0.1, 0.2)
"""Warning and critical for the share of the baseline's Gini that is lost."""
EVENT_ODDS_THRESHOLDS = (1.25, 2.0)
"""Warning and critical for the factor between the actual odds of an event and those that the scores imply."""
MIN_EVENTS = 20
"""With fewer events, or non-events, a Gini's interval is too wide and too rough to give a verdict."""
EXPECTED_RATE_SHARE, EXPECTED_RATE_ROWS = 0.01, 50
"""The baseline's event rate is taken in steps of the score that each hold this share of its rows, and so many."""
HIDDEN_GINI, HIDDEN_KS = 0.001, 0.01
"""A cell whose rows' order could move Gini or KS by more than this is cut into pieces, and counted again."""

# Proposing thresholds

MIN_PERIODS = 8
"""A shorter history says too little about its own spread."""
LOWEST_PROPOSAL = 0.01
"""A smaller shift is of no practical weight, however steady the history."""
CRITICAL_IS_RARER, CRITICAL_IS_HIGHER = 10, 1.5
"""A proposed critical level is reached this many times less often than the warning, and is this many times as high."""
