def api_key() -> None:
    """Print the key that agents send to this gate."""
    from ringi.cli.startup import local_settings

    key = local_settings().api_key
    assert key
    print(key.get_secret_value())
