"""Write sample predictions to try daskeval on: `python examples/demo.py FOLDER`.

clicks/dt=YYYY-MM-DD/       two click models; the challenger is better, except in Brazil
impressions/dt=YYYY-MM-DD/  the champion's raw log, which has no labels
events/dt=YYYY-MM-DD/       the clicks and hovers on those impressions, by the day on which they happened
deliveries/dt=YYYY-MM-DD/   two models of delivery time, in minutes
topics/                     a five-class model, with one probability column per class
customers/                  a training table, for `daskeval cv`
payments/                   three fraud models, with the amounts at stake
forecasts/, series/         forecasts with an 80% band, and each series' error under a naive forecast
answers/                    whether two language models passed, on several samples of each prompt
applicants/                 a credit model's scores by age group, with no labels

The day folders cover the 28 days that end yesterday (UTC). A day's rows depend only on its date.
"""

import argparse
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

DAYS = 28
HOUR_MS = 3_600_000
USERS = 20_000
COUNTRIES = {"US": 0.34, "DE": 0.16, "BR": 0.14, "JP": 0.12, "IN": 0.10, "FR": 0.08, "MX": 0.04, "NZ": 0.02}
DEVICES = {"phone": 0.62, "desktop": 0.30, "tablet": 0.08}
CITIES = {"Berlin": 0.3, "São Paulo": 0.25, "東京": 0.25, "Toronto": 0.15, "Kraków": 0.05}
TOPICS = {"business": 0.3, "politics": 0.25, "sport": 0.2, "science": 0.15, "travel": 0.1}
LANGUAGES = {"en": 0.6, "es": 0.25, "zh": 0.15}
PLANS = {"basic": 0.55, "plus": 0.3, "family": 0.15}


def draw(random: np.random.Generator, shares: dict[str, float], rows: int) -> np.ndarray:
    return random.choice(list(shares), rows, p=list(shares.values()))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


@cache
def clicks(day: date, rows: int = 20_000) -> pa.Table:
    population = np.random.default_rng(0)
    home, age = draw(population, COUNTRIES, USERS), population.integers(16, 80, USERS)
    eagerness = population.normal(0, 0.5, USERS)  # neither model sees it, so a user's errors are correlated

    random = np.random.default_rng([day.toordinal(), 1])
    user = (USERS * random.random(rows) ** 2).astype(np.int64)
    country, device = home[user], draw(random, DEVICES, rows)
    base = np.where(device == "phone", -2.2, -2.6)
    known, learnt = random.normal(0, 1.3, rows), random.normal(0, 0.6, rows)
    challenger = base + known + np.where(country == "BR", random.normal(0, 0.7, rows), learnt)
    return pa.table(
        {
            "ts": np.datetime64(day, "ms") + np.sort(random.integers(0, 86_400_000, rows)),
            "user_id": user,
            "country": country,
            "device": device,
            "age": age[user],
            "clicked": (random.random(rows) < sigmoid(base + known + learnt + eagerness[user])).astype(np.int8),
            "p_champion": sigmoid(base + known).astype(np.float32),
            "p_challenger": sigmoid(challenger).astype(np.float32),
        }
    )


def impressions(day: date) -> pa.Table:
    shown = clicks(day)
    random = np.random.default_rng([day.toordinal(), 5])
    return pa.table(
        {
            "impression_id": day.toordinal() * 1_000_000 + np.arange(len(shown)),
            **{name: shown[name] for name in ("ts", "user_id", "country")},
            "is_bot": random.random(len(shown)) < 0.02,
            "p_click": shown["p_champion"],
            "p_click_new": shown["p_challenger"],
        }
    )


def reactions(day: date) -> pa.Table:
    """The events that follow a day's impressions, within a day of each. Some clicks are logged twice."""
    shown = impressions(day)
    random = np.random.default_rng([day.toordinal(), 6])
    clicked = np.flatnonzero(clicks(day)["clicked"])
    clicked = np.append(clicked, clicked[::30])
    rows = np.append(clicked, random.choice(len(shown), len(shown) // 10))
    delay = np.minimum(random.exponential(3 * HOUR_MS, len(rows)), 24 * HOUR_MS).astype(np.int64)
    return pa.table(
        {
            "impression_id": shown["impression_id"].take(rows),
            "type": np.where(np.arange(len(rows)) < len(clicked), "click", "hover"),
            "event_ts": shown["ts"].to_numpy()[rows] + delay,
        }
    )


def events(day: date) -> pa.Table:
    both_days = pa.concat_tables([reactions(day - timedelta(days=1)), reactions(day)])
    return both_days.filter(pc.field("event_ts").cast(pa.date32()) == day).sort_by("event_ts")


def deliveries(day: date, rows: int = 4_000) -> pa.Table:
    random = np.random.default_rng([day.toordinal(), 2])
    city, distance = draw(random, CITIES, rows), random.gamma(2.5, 1.4, rows)
    usual, traffic = 12 + 4 * distance, random.lognormal(0, 0.15, rows)
    surprise = random.lognormal(0, np.where(city == "São Paulo", 0.25, 0.12))
    return pa.table(
        {
            "city": city,
            "distance_km": distance.round(2),
            "minutes": (usual * traffic * surprise).round(1),
            "eta_champion": usual,
            "eta_challenger": usual * traffic**0.8,
        }
    )


def topics(rows: int = 30_000) -> pa.Table:
    random = np.random.default_rng(3)
    topic, language = draw(random, TOPICS, rows), draw(random, LANGUAGES, rows)
    signal = np.where(language == "en", 2.4, 1.8)[:, None]
    evidence = random.normal(size=(rows, len(TOPICS))) + signal * (topic[:, None] == np.array(list(TOPICS)))
    evidence[topic == "business", list(TOPICS).index("politics")] += 0.8
    odds = np.exp(signal * evidence) * list(TOPICS.values())
    probabilities = (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
    scores = {f"p_{name}": column for name, column in zip(TOPICS, probabilities.T, strict=True)}
    return pa.table({"language": language, "topic": topic, **scores})


def customers(rows: int = 5_000) -> pa.Table:
    random = np.random.default_rng(4)
    plan, months = draw(random, PLANS, rows), random.integers(1, 72, rows)
    visits, tickets = random.poisson(random.gamma(3, 4, rows)), random.poisson(0.7, rows)
    fee = np.where(plan == "basic", 10, 22) + random.normal(0, 2, rows)
    risk = 0.2 - 0.035 * months - 0.11 * visits + 0.8 * tickets + 0.04 * fee
    return pa.table(
        {
            "months": months,
            "visits": visits,
            "tickets": tickets,
            "fee": fee.round(2),
            "age": random.integers(18, 80, rows),
            "discount": random.choice([0, 0.1, 0.25], rows),
            "churned": (random.random(rows) < sigmoid(risk)).astype(np.int8),
        }
    )


def payments(rows: int = 60_000) -> pa.Table:
    random = np.random.default_rng(7)
    channel = draw(random, {"card": 0.7, "wallet": 0.2, "transfer": 0.1}, rows)
    risk = random.normal(-5, 1.9, rows) + (channel == "transfer")
    noises = {"p_fraud": 0.3, "p_boosted": 0.32, "p_rules": 1.3}
    scores = {name: sigmoid(risk + random.normal(0, noise, rows)) for name, noise in noises.items()}
    fraud = (random.random(rows) < sigmoid(risk)).astype(np.int8)
    return pa.table({"channel": channel, "amount": random.lognormal(4.3, 0.8, rows).round(2), "fraud": fraud, **scores})


def series(count: int = 500) -> pa.Table:
    level = np.random.default_rng(8).lognormal(4, 0.7, count)
    return pa.table({"series": np.arange(count), "level": level, "naive_mae": 0.3 * level})


def forecasts(weeks: int = 8) -> pa.Table:
    random = np.random.default_rng(9)
    level = series()["level"].to_numpy().repeat(4 * weeks)
    horizon = np.arange(len(level)) % 4 + 1
    forecast = level * random.lognormal(0, 0.2, len(level))
    return pa.table(
        {
            "series": np.arange(len(level)) // (4 * weeks),
            "horizon": horizon,
            "units": (forecast * random.lognormal(0, 0.1 + 0.04 * horizon)).round(),
            "forecast": forecast,
            "q10": 0.77 * forecast,
            "q90": 1.29 * forecast,
        }
    )


def answers(prompts: int = 2_000, samples: int = 4) -> pa.Table:
    """The new model is better, except at translation."""
    random = np.random.default_rng(10)
    task = draw(random, {"code": 0.4, "maths": 0.3, "summary": 0.15, "translation": 0.15}, prompts).repeat(samples)
    ease = random.normal(0.5, 1.5, prompts).repeat(samples)
    passed = random.random(len(task)) < sigmoid(ease + np.where(task == "translation", -0.7, 0.5))
    before = random.random(len(task)) < sigmoid(ease)
    return pa.table(
        {"prompt": np.arange(len(task)) // samples, "task": task, "passed": passed, "passed_before": before}
    )


def applicants(rows: int = 20_000) -> pa.Table:
    random = np.random.default_rng(11)
    group = draw(random, {"18-29": 0.25, "30-59": 0.6, "60+": 0.15}, rows)
    return pa.table({"age_group": group, "p_repay": sigmoid(random.normal(1.2, 1, rows) - 0.6 * (group == "18-29"))})


def write(table: pa.Table, folder: Path, parts: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = -(-table.num_rows // parts)
    for part in range(parts):
        pq.write_table(table.slice(part * rows, rows), folder / f"part-{part}.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    today = datetime.now(UTC).date()
    for days_ago in range(DAYS, 0, -1):
        day = today - timedelta(days=days_ago)
        write(clicks(day), folder / "clicks" / f"dt={day}", parts=2)
        write(impressions(day), folder / "impressions" / f"dt={day}", parts=2)
        write(events(day), folder / "events" / f"dt={day}", parts=1)
        write(deliveries(day), folder / "deliveries" / f"dt={day}", parts=1)
    write(topics(), folder / "topics", parts=3)
    write(customers(), folder / "customers", parts=2)
    for make in payments, series, forecasts, answers, applicants:
        write(make(), folder / make.__name__, parts=1)
    print(f"Wrote the sample data in {folder}")


if __name__ == "__main__":
    main()
