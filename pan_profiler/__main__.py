from pan_profiler.cli import main

if __name__ == "__main__":
    main(prog_name="pan-profiler")
