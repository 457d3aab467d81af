"""A run's best fit, and the Gaussian that approximates its posterior there."""

from .forecast import Forecast, fisher

__all__ = ["Forecast", "fisher"]
