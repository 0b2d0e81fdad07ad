import errno
import io

import pytest
import torch

from ipbp_core import StorageError
from ipbp_core.compute import spool


def test_batches_come_back_in_order_from_memory_and_from_disk(monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY_BYTES", 500)
    batches = [torch.arange(size) for size in (3, 200, 5)]
    with spool.temporary_file() as file:
        kept = spool.Spool(file)
        for count, batch in enumerate(batches, 1):
            kept.append({"x": batch})
            assert [each["x"].tolist() for each in kept] == [each.tolist() for each in batches[:count]]


def test_a_full_disk_is_named_with_the_remedy():
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(StorageError, match=r"No space left on device.*TMPDIR"):
        spool.Spool(Full()).append({"x": torch.ones(1)})
