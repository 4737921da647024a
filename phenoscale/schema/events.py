"""What a run tells whoever is watching: a progress bar, a log or the caller."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Planned:
    found: int
    to_do: int


@dataclass(frozen=True)
class ClusterReady:
    dashboard: str | None


@dataclass(frozen=True)
class Committed:
    images: int


@dataclass(frozen=True)
class ImageFailed:
    source: str
    reason: str


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass
class Summary:
    """The outcome of a run. `counts` and `failures` cover all its input, old results included."""

    recipe: str
    store: str
    dry_run: bool = False
    outcome: str = "finished"  # or why it stopped
    started: str = ""
    seconds: float = 0.0
    found: int = 0
    unchanged: int = 0
    moved: int = 0
    amended: int = 0  # only their metadata or scale changed
    to_do: int = 0
    processed: int = 0
    images_per_second: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)  # by status
    failures: dict[str, int] = field(default_factory=dict)  # by cause
    examples: list[tuple[str, str]] = field(default_factory=list)  # the first failed images
    notices: list[str] = field(default_factory=list)
    step_seconds: dict[str, float] = field(default_factory=dict)  # summed over the workers
    devices: list[str] = field(default_factory=list)
    peak_worker_megabytes: int = 0
    libraries: dict[str, str] = field(default_factory=dict)

    @property
    def failed(self) -> int:
        return self.counts.get("failed", 0)


Event = Planned | ClusterReady | Committed | ImageFailed | Notice | Summary
Listener = Callable[[Event], None]
