"""The valid configurations, for a strategy of the script's own."""

import random
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ksweep.kernel_tuner._errors import NoAttribute, NotOffered
from ksweep.kernel_tuner._space import Config, Space

# For each method: from how many steps each parameter is away, whether that is a neighbour.
NEIGHBOURS: dict[str, Callable[[Any], Any]] = {
    "Hamming": lambda steps: np.count_nonzero(steps, axis=1) == 1,
    "Hamming-adjacent": lambda steps: steps.sum(axis=1) == 1,
    "strictly-adjacent": lambda steps: steps.max(axis=1) == 1,
    "adjacent": lambda steps: steps.max(axis=1) == 1,
}


class Searchspace:
    def __init__(self, space: Space, *_: Any, **__: Any) -> None:
        if not isinstance(space, Space):
            raise NotOffered("making a Searchspace", "a strategy is given one")
        self.space = space
        self.tune_params = space.tune_params
        self.param_names = [*space.tune_params]
        self.params_values = tuple(map(tuple, space.tune_params.values()))
        self.num_params = len(self.param_names)

    @cached_property
    def _places(self) -> dict[Config, int]:
        return {config: k for k, config in enumerate(self.space.configs)}

    @cached_property
    def _indices(self) -> Any:
        return np.array([*map(self.get_param_indices, self.space.configs)])

    @property
    def size(self) -> int:
        return len(self.space.configs)

    def sorted_list(self, sort_last_param_first: bool = False) -> Sequence[Config]:
        return sorted(
            self.space.configs,
            key=lambda one: self.get_param_indices(one)[:: -1 if sort_last_param_first else 1],
        )

    def get_list_dict(self) -> dict[Config, int]:
        return self._places

    def is_param_config_valid(self, param_config: Sequence[Any]) -> bool:
        return tuple(param_config) in self._places

    def get_param_config_index(self, param_config: Sequence[Any]) -> int | None:
        return self._places.get(tuple(param_config))

    def get_param_indices(self, param_config: Sequence[Any]) -> tuple[int, ...]:
        return tuple(
            values.index(one) for values, one in zip(self.params_values, param_config, strict=True)
        )

    def get_param_config_from_param_indices(self, param_indices: Sequence[int]) -> Config:
        return tuple(values[k] for values, k in zip(self.params_values, param_indices, strict=True))

    def get_param_configs_at_indices(self, indices: Sequence[int]) -> Sequence[Config]:
        return [self.space.configs[k] for k in indices]

    def get_random_sample_indices(self, num_samples: int) -> Sequence[int]:
        return random.sample(range(self.size), min(num_samples, self.size))

    def get_random_sample(self, num_samples: int) -> Sequence[Config]:
        return self.get_param_configs_at_indices(self.get_random_sample_indices(num_samples))

    def get_neighbors_indices(
        self, param_config: Sequence[Any], neighbor_method: str | None = None
    ) -> Sequence[int]:
        method = neighbor_method or "Hamming"
        if method not in NEIGHBOURS:
            raise NotOffered(f"the neighbor_method {method!r}")
        offsets = self._indices - self.get_param_indices(param_config)
        if method == "adjacent":  # a step passes over values that no configuration has
            for column in offsets.T:
                taken = np.union1d(column, [0])
                column[:] = np.searchsorted(taken, column) - np.searchsorted(taken, 0)
        return [*map(int, np.flatnonzero(NEIGHBOURS[method](np.abs(offsets))))]

    def get_neighbors(
        self, param_config: Sequence[Any], neighbor_method: str | None = None
    ) -> Sequence[Config]:
        return self.get_param_configs_at_indices(
            self.get_neighbors_indices(param_config, neighbor_method)
        )

    get_neighbors_no_cache = get_neighbors

    def get_random_neighbor(
        self, param_config: Sequence[Any], neighbor_method: str | None = None
    ) -> Config | None:
        return random.choice([*self.get_neighbors(param_config, neighbor_method)] or [None])

    def __getattr__(self, name: str) -> Any:
        if name == "list":
            return self.space.configs
        raise NoAttribute(f"Searchspace.{name}")
