from emo_assets.cli.main import emo

if __name__ == "__main__":
    emo(prog_name="emo")
