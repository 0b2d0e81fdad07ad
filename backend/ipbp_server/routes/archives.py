"""A whole probe: out as an archive, in as an archive, or deleted."""

from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from ipbp_core.errors import InputError, ProbeError
from ipbp_core.models.source import ModelSource
from ipbp_core.store import catalog, codec, files
from ipbp_server.errors import documented
from ipbp_server.formats import MEDIA_TYPES, media
from ipbp_server.jobs.queue import QueueDependency
from ipbp_server.library import LibraryDependency
from ipbp_server.routes.dependencies import SettingsDependency
from ipbp_server.routes.probes import NamedProbe
from ipbp_server.schemas import ProbeDetail
from ipbp_server.uploads import UploadRoute, upload_name

router = APIRouter(prefix="/probes", tags=["probes"], responses=documented(409, 422), route_class=UploadRoute)


@router.get(
    "/{id}/archive",
    summary="The probe as one zip file",
    response_class=Response,
    responses=media("zip") | documented(404),
)
def download_probe(probe: NamedProbe, library: LibraryDependency, settings: SettingsDependency) -> Response:
    library.require_stored(probe.id)
    stored = files.read_folder(catalog.folder_of(probe.id, settings.home))
    return Response(files.pack(stored), media_type=MEDIA_TYPES["zip"])


@router.post("", status_code=201, summary="Upload a probe's archive", responses=documented(400, 413, 507))
def upload_probe(
    file: UploadFile,
    queue: QueueDependency,
    settings: SettingsDependency,
    name: Annotated[str | None, Form(description="Its id; by default made from the file's name.")] = None,
) -> ProbeDetail:
    source = upload_name(file, "probe.zip")
    try:
        stored = files.unpack(file.file, source, settings.max_file_bytes)
        record = codec.decode(stored, source, settings.max_file_bytes).record
    except ProbeError as error:
        raise InputError(str(error)) from None
    with queue.naming_probe(name, PurePath(source).stem) as probe_id:
        foreign = not all(map(settings.may_load, ModelSource.recorded(record.model).named))
        catalog.add_probe(probe_id, stored, settings.home, foreign=foreign)
    return ProbeDetail(id=probe_id, **dict(record))


@router.delete("/{id}", status_code=204, summary="Delete a probe of your own", responses=documented(404, 507))
def delete_probe(id: str, library: LibraryDependency, settings: SettingsDependency) -> None:
    library.require_stored(id)
    catalog.delete_probe(id, settings.home)
    library.forget(id)
