from procrastinate.contrib.django import app


@app.task(name="reviewapp.read_upload")
def read_upload(upload: int) -> None:
    from reviewapp.knowledge.actions import upload as action  # every process finds this module; few need the readers

    action.read_upload(upload)
