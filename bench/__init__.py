"""The measurements behind docs/results. Nothing here fits a constant that ships."""

from tqdm import tqdm

tqdm.monitor_interval = 0  # With a monitor thread, evaluation would use threads instead of forks.
