"""A whole probe: out as an archive, in as one, or deleted."""

from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from ipbp_core.errors import InputError, ProbeError
from ipbp_core.store import archives, catalog, codec
from ipbp_core.store.file_names import PROBE_FILES
from ipbp_server.errors import documented
from ipbp_server.formats import MEDIA_TYPES, media
from ipbp_server.jobs.desk import DeskDependency
from ipbp_server.library import LibraryDependency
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
def download_probe(probe: NamedProbe) -> Response:
    files = catalog.read_files(catalog.folder_of(probe.id), PROBE_FILES)
    return Response(archives.pack(files), media_type=MEDIA_TYPES["zip"])


@router.post("", status_code=201, summary="Upload a probe's archive", responses=documented(400, 413, 507))
def upload_probe(
    file: UploadFile,
    desk: DeskDependency,
    name: Annotated[str | None, Form(description="Its id; by default made from the file's name.")] = None,
) -> ProbeDetail:
    source = upload_name(file, "probe.zip")
    try:
        files = archives.unpack(file.file, source)
        record = codec.decode(files, source).record
    except ProbeError as error:
        raise InputError(str(error)) from None
    return ProbeDetail(id=desk.add_probe(files, record.model.name, name, PurePath(source).stem), **dict(record))


@router.delete("/{id}", status_code=204, summary="Delete a probe of your own", responses=documented(404, 507))
def delete_probe(id: str, desk: DeskDependency, library: LibraryDependency) -> None:
    desk.delete_probe(id)
    library.forget(id)
