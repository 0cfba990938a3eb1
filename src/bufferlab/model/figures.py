"""What the files that describe a piece of hardware share."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from bufferlab.base import names
from bufferlab.model.setting_types import fault_in_words


class FileOfFigures(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @field_validator("*", mode="before")
    @classmethod
    def _is_no_switch(cls, value: object, field: ValidationInfo) -> object:
        is_one = cls.model_fields[field.field_name or ""].annotation is bool
        if isinstance(value, bool) and not is_one:
            raise ValueError(f"{str(value).lower()} is not a number")
        return value

    @classmethod
    def read(cls, table: Mapping[str, object]) -> Self:
        """Raises ValueError, which names the key."""
        try:
            return cls.model_validate(names.with_known_keys(table, cls.model_fields))
        except ValidationError as failure:
            raise ValueError(fault_in_words(failure)) from None
