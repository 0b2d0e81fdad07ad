"""The form that starts a job. Its fields come from the API's OpenAPI document, so a new option needs no edit here."""
