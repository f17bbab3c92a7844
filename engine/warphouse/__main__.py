import gc


def run() -> None:
    # Collecting garbage during imports and at exit takes a fifth of a short command's time.
    gc.set_threshold(200_000)
    from warphouse.cli import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
