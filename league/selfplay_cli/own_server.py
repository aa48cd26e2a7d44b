"""The program behind `selfplay_league.local_server`: serve until its owner says so, or is gone."""

import os
import sys
import time
from contextlib import ExitStack, suppress

from selfplay_cli import interpreter, interrupts
from selfplay_league.core.errors import SelfplayError


def main(setup_json: str, answers: int, owner: int) -> None:
    interpreter.tune()
    from selfplay_cli.folders import serving_folder
    from selfplay_league.client.own_server import ServerSetup
    from selfplay_league.wire.problems import Problem, status_of

    setup = ServerSetup.model_validate_json(setup_json)
    interrupts.install()
    with suppress(interrupts.Interrupted), ExitStack() as stack:
        with os.fdopen(answers, "w") as answer:
            try:
                server = stack.enter_context(serving_folder(setup))
            except SelfplayError as error:
                problem = Problem(title="Not started", status=status_of(error), detail=str(error))
                answer.write(problem.model_dump_json())
                return
            answer.write(server.model_dump_json())
        while os.getppid() == owner:
            time.sleep(0.1)
        # Its owner was killed. Ending at once frees the folder for a notebook that has restarted,
        # and loses only the parts under way.
        os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1], answers=int(sys.argv[2]), owner=int(sys.argv[3]))
