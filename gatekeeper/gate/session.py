"""What the gates of one run share: libraries, the cache, a cluster and the base's checkout."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gatekeeper.engine import libraries, machine
from gatekeeper.engine.cache import Cache, default_folder
from gatekeeper.engine.checkout import Checkout
from gatekeeper.engine.evaluation import Engine
from gatekeeper.engine.pool import Pool
from gatekeeper.engine.progress import Progress
from gatekeeper.engine.worker import DEFAULT_TIMEOUT
from gatekeeper.engine.workspace import Workspace
from gatekeeper.gate.options import Options
from gatekeeper.gate.side import Side
from gatekeeper.policy.loading import Policy

if TYPE_CHECKING:
    from gatekeeper.engine.cluster import Cluster


class Session(ExitStack):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        self.cache = Cache(default_folder() if options.cache is True else options.cache or None)
        self._checkouts: dict[Path, Checkout] = {}
        self._cluster: Cluster | None = None
        libraries.installed()  # once, not in every worker
        if machine.start_method() == "fork":
            libraries.preload(libraries.USUAL)

    def checkout(self, root: Path) -> Checkout:
        if root not in self._checkouts:
            self._checkouts[root] = Checkout.create(root, str(self.options.base))
            self.callback(self._checkouts[root].remove)
        return self._checkouts[root]

    @contextmanager
    def side(self, policy: Policy) -> Iterator[Side]:
        with Pool(self.options.jobs, Progress(policy.name)) as pool:
            if self.options.scheduler and self._cluster is None:
                from gatekeeper.engine.cluster import Cluster

                self._cluster = Cluster(self.options.scheduler)
                self.callback(self._cluster.close)
            pool.remote = self._cluster
            engine = Engine(pool, self.cache, policy.timeout or DEFAULT_TIMEOUT)
            yield Side(policy, Workspace.around(policy.folder), engine)
