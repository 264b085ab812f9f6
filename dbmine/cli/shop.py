"""A made-up grocery shop with patterns planted in it."""

import numpy as np
import pyarrow as pa

from dbmine.database import Database

# Each product's price, and the chance that an order holds it for no particular reason.
_PRODUCTS = {
    "milk": (1.15, 0.30), "bread": (1.80, 0.26), "bananas": (1.30, 0.22), "eggs": (2.60, 0.16),
    "apples": (2.20, 0.14), "butter": (2.40, 0.08), "cheddar": (3.50, 0.09), "yoghurt": (1.60, 0.12),
    "chicken": (5.90, 0.10), "rice": (1.90, 0.06), "onions": (0.95, 0.11), "tomatoes": (1.70, 0.12),
    "spaghetti": (1.10, 0.02), "passata": (0.90, 0.02), "parmesan": (4.20, 0.01), "basil": (1.25, 0.01),
    "tortillas": (1.75, 0.01), "avocados": (2.80, 0.03), "salsa": (2.10, 0.01), "limes": (1.00, 0.02),
    "coffee": (5.40, 0.04), "coffee filters": (1.50, 0.003), "tea": (2.90, 0.07), "biscuits": (1.40, 0.09),
    "gin": (18.00, 0.004), "tonic": (1.20, 0.01), "beer": (6.50, 0.08), "crisps": (1.65, 0.10),
    "nappies": (8.90, 0.003), "baby wipes": (1.90, 0.004), "cola": (1.85, 0.14), "own-brand cola": (0.75, 0.11),
    "oat milk": (1.95, 0.07), "charcoal": (7.50, 0.002), "sausages": (3.80, 0.04), "sun cream": (7.20, 0.002),
    "beach towel": (9.00, 0.001), "sandwich": (3.20, 0.005), "smoothie": (2.50, 0.005), "firelighters": (2.30, 0.001),
    "mince pies": (2.00, 0.001), "de-icer": (3.40, 0.001), "anchovies": (1.60, 0.002), "marzipan": (2.20, 0.002),
}  # fmt: skip
_STORES = ("city", "seaside", "suburb")
# The share of orders on an errand, in one store or all, and the chance of each product on it.
_ERRANDS = (
    (0.09, None, {"spaghetti": 0.9, "passata": 0.8, "parmesan": 0.5, "basil": 0.3}),
    (0.05, None, {"tortillas": 0.9, "salsa": 0.7, "avocados": 0.6, "limes": 0.4}),
    (0.06, None, {"coffee": 0.95, "coffee filters": 0.5}),
    (0.04, None, {"gin": 0.8, "tonic": 0.9, "limes": 0.5}),
    (0.05, None, {"nappies": 0.9, "baby wipes": 0.8}),
    (0.02, "seaside", {"sun cream": 0.9, "beach towel": 0.6}),
    (0.02, "city", {"sandwich": 0.9, "smoothie": 0.8}),
    (0.02, "suburb", {"charcoal": 0.9, "firelighters": 0.7, "sausages": 0.8}),
)
_RIVALS = (("cola", "own-brand cola"), ("milk", "oat milk"))

_WINTER = ("mince pies", "de-icer")  # Both sell in December, though neither has anything to do with the other.
_HABIT = ("anchovies", "marzipan")  # One customer's standing order.
_TRIPS = (0.5, 1.0, 2.5)  # A top-up, a usual trip and a big shop: how much more of everything each holds.


def make_shop(orders: int = 50_000, seed: int = 0) -> tuple[pa.Table, pa.Table]:
    """The tables sales(order_id, store, product, customer_id, day) and products(product, price)."""
    random, names = np.random.default_rng(seed), list(_PRODUCTS)
    prices, chances = zip(*_PRODUCTS.values(), strict=True)
    customers = random.integers(1, orders // 8, orders)
    customers[:: orders // 150] = 0
    stores = np.array(_STORES)[customers % len(_STORES)]
    days = np.datetime64("2025-01-01") + np.arange(orders) * 365 // orders
    odds = np.array(chances) / (1 - np.array(chances)) * random.choice(_TRIPS, orders, p=(0.4, 0.45, 0.15))[:, None]
    odds[:, [names.index(product) for product in _WINTER]] *= np.where(days >= np.datetime64("2025-12-01"), 300, 1)[
        :, None
    ]
    bought = random.random((orders, len(names))) < odds / (1 + odds)
    bought[np.ix_(customers == 0, [names.index(product) for product in _HABIT])] = True
    for share, store, wanted in _ERRANDS:
        on_errand = (random.random(orders) < share) & ((stores == store) | (store is None))
        for product, chance in wanted.items():
            bought[:, names.index(product)] |= on_errand & (random.random(orders) < chance)
    for first, second in _RIVALS:
        bought[:, names.index(second)] &= ~bought[:, names.index(first)] | (random.random(orders) < 0.05)
    order_ids, products = np.nonzero(bought)
    sales = {"order_id": order_ids + 1, "store": stores[order_ids], "product": pa.array(names).take(products)}
    sales |= {"customer_id": customers[order_ids] + 1, "day": days[order_ids]}
    return pa.table(sales), pa.table({"product": names, "price": pa.array(prices).cast(pa.decimal128(6, 2))})


def load_shop(db: Database) -> None:
    """Store the shop as the tables `sales` and `products`."""
    for name, table in zip(("sales", "products"), make_shop(), strict=True):
        db.connection.from_arrow(table).to_table(name)
