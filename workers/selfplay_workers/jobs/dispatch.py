"""From an order to an outcome, whatever goes wrong."""

import traceback

from selfplay_league.core.errors import BadInput, GameFault, PolicyFault, Unavailable
from selfplay_league.core.printable import printable
from selfplay_league.wire import work
from selfplay_workers.jobs.admit import admit
from selfplay_workers.jobs.context import DiskFault, JobContext, is_out_of_memory
from selfplay_workers.jobs.describe import describe
from selfplay_workers.jobs.evaluate import evaluate
from selfplay_workers.jobs.play import play
from selfplay_workers.jobs.replay import replay
from selfplay_workers.jobs.train import train
from selfplay_workers.jobs.weigh import weigh

_LESS_MEMORY = (
    "lower training.copies, ppo.batch or ppo.minibatch, use a smaller network, "
    "or start the worker with --bf16"
)


def carry_out(order: work.Order, context: JobContext) -> work.Outcome:
    try:
        match order:
            case work.DescribeOrder():
                return describe(order, context)
            case work.AdmitOrder():
                return admit(order, context)
            case work.TrainOrder() if order.candidates:
                return weigh(order, context)
            case work.TrainOrder():
                return train(order, context)
            case work.EvaluateOrder():
                return evaluate(order, context)
            case work.ReplayOrder():
                return replay(order, context)
            case work.PlayOrder():
                return play(order, context)
    except DiskFault as error:
        return work.HandedBack(error=f"the worker's cache failed: {_line(error)}")
    except Unavailable as error:  # it could confine source when it started
        return work.Crashed(error=_line(error))
    except GameFault as error:
        traceback.print_exception(error.__cause__ or error)
        if not is_out_of_memory(error.__cause__):
            return work.Refused(error=_line(error), input_at_fault=False)
        return _out_of_memory(context)
    except BadInput as error:
        print(error)
        if isinstance(error, PolicyFault) and error.policy > 0:
            return work.Refused(error=_line(error), snapshot=error.policy, printed=error.printed)
        return work.Refused(error=_line(error))
    except Exception as error:
        traceback.print_exc()
        if is_out_of_memory(error):
            return _out_of_memory(context)
        return work.Crashed(error=f"{type(error).__name__}: {_line(error)}")


def _out_of_memory(context: JobContext) -> work.Refused:
    cause = f"out of memory on {context.device.name}; {_LESS_MEMORY}"
    return work.Refused(error=cause, input_at_fault=False)


def _line(error: Exception) -> str:
    """Messages may quote an uploaded file, so they are cut to size and made printable."""
    return printable(str(error)[:1000], " ").strip()
