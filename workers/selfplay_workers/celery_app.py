"""Celery on Redis, set up to carry job ids and nothing else."""

import logging
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import redis
from celery import Celery
from kombu.exceptions import KombuError

from selfplay_league.core.errors import BadInput, Unavailable
from selfplay_league.wire.fleet import is_for_play

TASK = "selfplay.run_job"

# A frozen Redis would otherwise block a publisher for half a minute.
_TIMEOUTS = {"socket_timeout": 2, "socket_connect_timeout": 2}

log = logging.getLogger(__name__)


def create_celery(broker_url: str) -> Celery:
    app = Celery("selfplay", broker=broker_url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        # Leases in SQL decide what runs again. A late acknowledgement would let Redis do so too.
        task_acks_late=False,
        task_publish_retry=False,
        # Otherwise a short job could sit reserved behind a long one while other workers idle.
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        # A spawned process answers only once it has imported us, which a busy machine is slow at.
        worker_proc_alive_timeout=60,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        broker_transport_options=_TIMEOUTS | {"max_retries": 0},
    )
    if broker_url.startswith("rediss://"):
        # Left to itself, Celery would believe any certificate. The URL's own options come first.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


class CeleryBroker:
    """The queues, as the scheduler fills them."""

    def __init__(self, broker_url: str) -> None:
        self._app = create_celery(broker_url)
        self._redis = redis.Redis.from_url(broker_url, retry=None, **_TIMEOUTS)

    def publish(self, job: int, queue: str) -> None:
        with _broker_errors():
            if is_for_play(queue):  # no Celery task, which any slot of a pool could take
                self._redis.lpush(queue, job)
            else:
                self._app.send_task(TASK, args=[job], queue=queue)

    def take(self, queues: Sequence[str]) -> int | None:
        """An exhibition's job, or None if a second passes without one or the broker is down."""
        try:
            taken = self._redis.brpop(list(queues), timeout=1)
        except (redis.RedisError, OSError) as error:
            log.debug("cannot wait for exhibitions: %s", error)
            time.sleep(1)
            return None
        return int(taken[1]) if taken else None

    def depth(self, queue: str) -> int:
        with _broker_errors():
            return int(self._redis.llen(queue))

    def ping(self) -> None:
        with _broker_errors():
            self._redis.ping()

    def close(self) -> None:
        self._app.close()
        self._redis.close()


@contextmanager
def _broker_errors() -> Iterator[None]:
    try:
        yield
    except (KombuError, redis.RedisError, OSError) as error:
        raise Unavailable(f"the broker is not available: {error}") from error


def check_broker(broker_url: str) -> None:
    """A broker that is down may come back, but a wrong password or certificate would not."""
    if not broker_url.startswith(("redis://", "rediss://")):
        raise BadInput("the broker's URL should read redis://:password@host:6379/0")
    for demand in parse_qs(urlsplit(broker_url).query).get("ssl_cert_reqs", []):
        if demand not in ("required", "optional", "none"):
            raise BadInput(f"the broker's ssl_cert_reqs should be required or none, not {demand!r}")
    try:
        with redis.Redis.from_url(broker_url, retry=None, **_TIMEOUTS) as client:
            client.ping()
    except (redis.AuthenticationError, ValueError) as error:
        raise BadInput(f"the broker's URL does not work: {error}") from None
    except redis.RedisError as error:
        cause = error.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise BadInput(
                f"the broker's certificate is refused: {cause.verify_message}; if a private "
                "authority signed it, end the broker's URL with ?ssl_ca_certs=/path/to/ca.pem"
            ) from None
        if isinstance(cause, FileNotFoundError):
            raise BadInput("the broker's URL names a certificate file that is missing") from None
