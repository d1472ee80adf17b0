-- At rest, any two segments of one level are merged. See store/segments.py.
INSERT INTO passage_index (passage_index, rank) VALUES ('usermerge', 2);
INSERT INTO note_index (note_index, rank) VALUES ('usermerge', 2);
INSERT INTO chat_index (chat_index, rank) VALUES ('usermerge', 2);
INSERT INTO stretch_index (stretch_index, rank) VALUES ('usermerge', 2);
INSERT INTO error_index (error_index, rank) VALUES ('usermerge', 2);
