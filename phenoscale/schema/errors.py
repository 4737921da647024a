"""The three ways things go wrong. Anything else that is raised is a bug."""


class PhenoscaleError(Exception):
    """An error whose message is written for the user."""


class UsageError(PhenoscaleError):
    """Wrong usage or settings, found before any work. Exit status 2."""


class RunError(PhenoscaleError):
    """The work could not be finished, through no fault of any one image. Exit status 1."""


class StoreError(RunError):
    """Stored results are damaged, or cannot be reached."""


class ImageError(PhenoscaleError):
    """One image, or its mask, is at fault. A run records the reason and carries on."""


class DeviceError(RunError):
    """The GPU is in a state that only a new process can leave."""


class UnreadError(ImageError):
    """The file could not be read this time, so the next run looks again."""
