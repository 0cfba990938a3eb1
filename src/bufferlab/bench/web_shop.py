"""A shop on SQLAlchemy, with a pool, generated keys and a job queue.

`python -m bufferlab.bench.web_shop URL prepare` makes its tables, and `... URL run` runs for ever.
`rush` does so with no pauses.
"""

import random
import sys
import threading
import time
from collections.abc import Callable

from sqlalchemy import Engine, ForeignKey, create_engine, select, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

_PRODUCTS, _CUSTOMERS, _SHOPPERS, _WORKERS = 200_000, 100_000, 4, 2
_ROWS = f"""
INSERT INTO products (stock, description)
    SELECT 1000, repeat(md5(n::text), 12) FROM generate_series(1, {_PRODUCTS}) n;
INSERT INTO customers (address)
    SELECT repeat(md5(n::text), 8) FROM generate_series(1, {_CUSTOMERS}) n
"""


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Product(Base):
    __tablename__ = "products"
    stock: Mapped[int]
    description: Mapped[str]


class Customer(Base):
    __tablename__ = "customers"
    address: Mapped[str]


class Line(Base):
    __tablename__ = "lines"
    order_id: Mapped[int] = mapped_column(ForeignKey("orders.id"), index=True)
    product_id: Mapped[int] = mapped_column(ForeignKey("products.id"))
    amount: Mapped[int]


class Order(Base):
    __tablename__ = "orders"
    customer_id: Mapped[int] = mapped_column(ForeignKey("customers.id"), index=True)
    is_shipped: Mapped[bool] = mapped_column(default=False)
    lines: Mapped[list[Line]] = relationship()


class Job(Base):
    __tablename__ = "jobs"
    order_id: Mapped[int] = mapped_column(ForeignKey("orders.id"))


def _shop(session: Session, chance: random.Random) -> None:
    customer = session.get_one(Customer, chance.randint(1, _CUSTOMERS))
    wanted = sorted(chance.sample(range(1, _PRODUCTS + 1), chance.randint(1, 4)))
    if chance.random() < 0.6:
        session.scalars(select(Product).where(Product.id.in_(wanted))).all()
        session.scalars(select(Order).where(Order.customer_id == customer.id)).all()
        return
    order = Order(customer_id=customer.id)
    for product in wanted:
        session.get_one(Product, product, with_for_update=True).stock -= 1
        order.lines.append(Line(product_id=product, amount=chance.randint(1, 5)))
    session.add(order)
    session.flush()
    session.add(Job(order_id=order.id))


def _ship(session: Session, _chance: random.Random) -> None:
    oldest = select(Job).order_by(Job.id).limit(1).with_for_update(skip_locked=True)
    if job := session.scalar(oldest):
        session.get_one(Order, job.order_id).is_shipped = True
        session.delete(job)


def _for_ever(
    engine: Engine, work: Callable[[Session, random.Random], None], verb: str, number: int
) -> None:
    chance = random.Random(f"{verb} {number}")
    while True:
        with Session(engine) as session, session.begin():
            work(session, chance)
        time.sleep(chance.expovariate(100) if verb == "run" else 0)


def main(url: str, verb: str) -> None:
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), pool_size=6)
    if verb == "prepare":
        Base.metadata.create_all(engine)
        with engine.begin() as connection:
            for statement in _ROWS.split(";"):
                connection.execute(text(statement))
        return
    for number, work in enumerate([_shop] * _SHOPPERS + [_ship] * _WORKERS):
        threading.Thread(target=_for_ever, args=(engine, work, verb, number)).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
