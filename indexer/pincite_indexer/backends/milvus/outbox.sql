-- The outbox holds the version of each document's latest change, for Milvus. Document 0 stands for the store itself.
CREATE TABLE outbox (version INTEGER PRIMARY KEY AUTOINCREMENT, document_id INTEGER NOT NULL UNIQUE);

INSERT INTO outbox (document_id) VALUES (0);
INSERT INTO outbox (document_id) SELECT id FROM documents;

CREATE TRIGGER note_added AFTER INSERT ON documents BEGIN
    INSERT INTO outbox (document_id) VALUES (new.id);
END;

-- A file that fails in the same way at each sync has not changed.
CREATE TRIGGER note_changed AFTER UPDATE ON documents
WHEN new.error IS NULL OR new.error IS NOT old.error OR new.metadata IS NOT old.metadata BEGIN
    DELETE FROM outbox WHERE document_id = new.id;
    INSERT INTO outbox (document_id) VALUES (new.id);
END;

CREATE TRIGGER note_removed AFTER DELETE ON documents BEGIN
    DELETE FROM outbox WHERE document_id = old.id;
    INSERT INTO outbox (document_id) VALUES (old.id);
END;
