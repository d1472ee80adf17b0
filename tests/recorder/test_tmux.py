from sandbox import eventually, pane_readers


def type_in(tmux, line):
    tmux("send-keys", line, "Enter")


def test_t4_s4_a_pane_is_recorded_without_a_second_pty(box, tmux, shell):
    tmux("new", "-d", "-x", "50", shell, "-i")
    type_in(tmux, "cd /usr; printf '%070d\\n' 1")
    type_in(tmux, "sleep 100")
    eventually(lambda: tmux("display", "-p", "#{pane_current_command} #{pane_current_path}") == "sleep /usr")
    assert box.output(box.runs(1)[0]) == f"{1:070}\n"
    assert "7770" not in tmux("capture-pane", "-p")
    tmux("send-keys", "C-c")
    box.runs(2)
    type_in(tmux, f"{box.env['PATH'].partition(':')[0]}/mw status")
    assert "through tmux's pipe" in box.output(box.runs(3)[2])
    type_in(tmux, "exit")
    eventually(lambda: box.json("list")[0]["status"] == "finished")


def test_s8_each_pane_is_its_own_session_and_a_killed_pane_keeps_its_output(box, tmux):
    tmux("new", "-d", "bash", "-l")
    type_in(tmux, "echo one")
    box.runs(1)
    tmux("split-window", "bash", "-l")
    type_in(tmux, "echo tw''o; sleep 100")
    eventually(lambda: "two" in tmux("capture-pane", "-p") and box.json("search", "two"))
    tmux("kill-pane")
    assert [(run["session_id"], run["status"], box.output(run)) for run in box.runs(2)] == [
        (1, "finished", "one\n"),
        (2, "interrupted", "two\n"),
    ]


def test_t4_the_users_own_pipe_is_never_taken(box, tmux):
    tmux("new", "-d", "read go; exec bash")
    tmux("pipe-pane", f"cat >{box.home}/theirs")
    type_in(tmux, "")
    type_in(tmux, "mw status")
    eventually(lambda: "another program has this tmux pane's pipe" in (box.home / "theirs").read_text())
    assert "7770" not in (box.home / "theirs").read_text()
    assert box.json("list") == []


def test_a_killed_reader_is_replaced(box, tmux):
    tmux("new", "-d", "bash", "-i")
    type_in(tmux, "echo one; read -s; echo two")
    eventually(lambda: box.runs() and box.output(1) == "one\n")
    pane_readers(tmux)[1].kill()
    type_in(tmux, "")
    assert box.output(box.runs(1)[0]) == "one\ntwo\n"
