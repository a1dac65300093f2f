"""Format numbers, lists and times for display."""

from collections.abc import Sequence

HOUR_S = 3600
DAY_S = 24 * HOUR_S


def format_count(count: int, noun: str) -> str:
    """Format `count` with `noun` in the singular or the plural: ``1,200 beats``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Sequence[str], conjunction: str = "and") -> str:
    """Join one or more `items` as ``a, b and c``."""
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def capitalize_first(text: str) -> str:
    """Capitalize the first letter. Unlike `str.capitalize`, leave the others unchanged."""
    return text[:1].upper() + text[1:]


def format_sentence(text: str) -> str:
    """Capitalize `text` and end it with one full stop."""
    return f"{capitalize_first(text).removesuffix('.')}."


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage, without rounding it to 0% or to 100%."""
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1:
        return ">99.9%"
    return f"{100 * fraction:.1f}".removesuffix(".0") + "%"


def format_duration(duration_s: float) -> str:
    """Format a duration as ``3.2 s``, ``4 min 10 s`` or ``23 h 58 min``."""
    if duration_s < 9.95:
        return f"{duration_s:.1f} s"
    if duration_s < 59.5:
        return f"{duration_s:.0f} s"
    if duration_s < HOUR_S - 0.5:
        return "{} min {} s".format(*divmod(round(duration_s), 60)).removesuffix(" 0 s")
    return "{} h {} min".format(*divmod(round(duration_s / 60), 60)).removesuffix(" 0 min")


def format_rate(rate_bpm: float, *limits_bpm: float) -> str:
    """Format a rate in whole bpm, or with a decimal where rounding would reach a limit."""
    rounded_bpm = round(rate_bpm)
    if rounded_bpm not in limits_bpm or rate_bpm == rounded_bpm:
        return f"{rounded_bpm} bpm"
    difference_bpm = max(abs(rate_bpm - rounded_bpm), 0.1)
    return (
        f"{rounded_bpm + (difference_bpm if rate_bpm > rounded_bpm else -difference_bpm):.1f} bpm"
    )


def format_time(time_s: float, start_clock_s: float | None, *, seconds: bool = True) -> str:
    """Format the time of day, ``03:15:00 (day 2)``, or without a clock the offset, ``+0:03:15``."""
    total_s = int(time_s + (start_clock_s or 0))
    suffix = f":{total_s // 60 % 60:02}" + (f":{total_s % 60:02}" if seconds else "")
    if start_clock_s is None:
        return f"+{total_s // HOUR_S}{suffix}"
    day = f" (day {total_s // DAY_S + 1})" if total_s >= DAY_S else ""
    return f"{total_s // HOUR_S % 24:02}{suffix}{day}"
