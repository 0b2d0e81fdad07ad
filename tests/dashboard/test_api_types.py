from frontend.generate_api_types import TARGET, generated_source


def test_the_generated_types_match_the_servers_schemas():
    assert TARGET.read_text(encoding="utf-8") == generated_source(), "The API has changed. Run `make api-types`."
