"""Debian's Firefox, which can reach nothing but this machine.

Selenium drives it, since Playwright needs a Firefox of its own making.
"""

from contextlib import contextmanager

from selenium import webdriver

from tests.support.servers import installed, program

PREFERENCES = {
    "network.captive-portal-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,  # no DNS over HTTPS either
    "ui.prefersReducedMotion": 1,
    # These only save starting processes.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox-esr") or program("firefox")
    options.add_argument("--headless")
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    # With its path given, Selenium downloads no driver.
    driver = webdriver.FirefoxService(program("geckodriver"))
    with webdriver.Firefox(options, driver) as browser:
        browser.implicitly_wait(60)  # reached only by a test that fails
        yield browser
