import threading
import urllib.error
import urllib.request

from emo_assets.people.loopback import file_server


def test_the_file_server_gives_speech_and_the_report_and_nothing_else(lab):
    lab.model("good", speaks=True)
    lab.run()
    lab.cli("report")
    speech = lab.results("outputs")[0].audio.path.relative_to(lab.data)
    server = file_server(lab.data, 0)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def status(path, **headers):
        request = urllib.request.Request(f"http://127.0.0.1:{server.port}/{path}", headers=headers)
        try:
            return urllib.request.urlopen(request).status
        except urllib.error.HTTPError as refusal:
            return refusal.code

    assert status(speech) == status("report/index.html") == 200
    assert status(speech, Range="bytes=44-") == 206
    assert status("results.duckdb") == status("report/../../study.toml") == 404
    assert status(speech, Host="elsewhere.test") == 400
    server.should_exit = True
