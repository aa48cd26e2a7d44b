from contextlib import closing

import pytest

from selfplay_league.core.errors import BadInput, Unavailable
from selfplay_workers.celery_app import CeleryBroker, check_broker
from tests.support.certificates import new_certificate
from tests.support.servers import TlsRedis


@pytest.fixture
def redis(tmp_path):
    with TlsRedis(new_certificate(tmp_path)) as server:
        yield server


def assert_refused(url, cause):
    with pytest.raises(BadInput, match=f"certificate is refused: .*{cause}.*ssl_ca_certs"):
        check_broker(url)
    # Celery connects by itself, and meets a broker that was down when it was checked.
    with closing(CeleryBroker(url)) as broker, pytest.raises(Unavailable, match=cause):
        broker.publish(1, "queue")


def test_a_certificate_from_an_unknown_authority_is_refused(redis):
    assert_refused(redis.plain_url, "issuer")
    assert redis.client().llen("queue") == 0


def test_another_hosts_certificate_is_refused(tmp_path):
    with TlsRedis(new_certificate(tmp_path, "DNS:other.invalid")) as redis:
        assert_refused(redis.url, "mismatch")


def test_the_url_names_a_private_authority_or_waives_the_check(redis):
    for count, url in enumerate([redis.url, f"{redis.plain_url}?ssl_cert_reqs=none"], start=1):
        check_broker(url)
        with closing(CeleryBroker(url)) as broker:
            broker.publish(1, "queue")
            assert broker.depth("queue") == count


def test_options_that_could_never_work_are_refused_at_the_start(redis, tmp_path):
    causes = {"ssl_cert_reqs=CERT_REQUIRED": "required or", f"ssl_ca_certs={tmp_path}/x": "missing"}
    for option, cause in causes.items():
        with pytest.raises(BadInput, match=cause):
            check_broker(f"{redis.plain_url}?{option}")
