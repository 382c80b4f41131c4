-- The catalog is the store's source of truth. The keyword and vector indexes are derived from it.

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Each row is a watermark: the highest IDs of three tables after a transaction, with a random token. An index
-- remembers the watermark that it has read up to, and is rebuilt if the catalog has no such row.
CREATE TABLE history (
    chunks     INTEGER NOT NULL,
    embeddings INTEGER NOT NULL,
    removals   INTEGER NOT NULL,
    token      INTEGER NOT NULL,
    PRIMARY KEY (chunks, embeddings, removals)
) WITHOUT ROWID;

-- The files and folders that the user named.
CREATE TABLE roots (
    path    TEXT PRIMARY KEY,
    skipped TEXT NOT NULL,  -- This JSON counts the skipped entries by cause.
    inode   TEXT NOT NULL   -- The inode tells an emptied folder from the bare mount point of an absent drive.
) WITHOUT ROWID;

-- The drives that were mounted below a root, each with its device and inode.
CREATE TABLE mounts (path TEXT PRIMARY KEY, inode TEXT NOT NULL) WITHOUT ROWID;

-- The roots whose sync has begun and not ended, each with the options of that run, as JSON. A server finishes these.
CREATE TABLE unfinished (path TEXT PRIMARY KEY, options TEXT NOT NULL) WITHOUT ROWID;

-- What the ignore rules kept out at the last sync, for `pincite status`.
CREATE TABLE ignored (path TEXT PRIMARY KEY, rule TEXT NOT NULL) WITHOUT ROWID;

-- What else the last sync left out, such as hidden files and unsupported types.
CREATE TABLE skipped (path TEXT PRIMARY KEY, cause TEXT NOT NULL) WITHOUT ROWID;

-- A tombstone lets a sync recognise a removed file, even under a new name. No text can be read back from it.
CREATE TABLE tombstones (
    path       TEXT PRIMARY KEY,
    is_folder  INTEGER NOT NULL DEFAULT 0,
    is_deleted INTEGER NOT NULL DEFAULT 0,  -- It is set once a sync has seen the file gone from this path.
    stamp      TEXT,  -- The stamp is the same as in the `files` table.
    identity   TEXT,  -- The identity is the file's inode and time of birth.
    place      TEXT,  -- The place is the file's name and the identity of its folder.
    digest     TEXT,  -- The digest is a hash of the file's bytes.
    simhash    BLOB   -- Files with similar terms have similar SimHashes.
) WITHOUT ROWID;

CREATE TABLE documents (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    path        TEXT NOT NULL UNIQUE,  -- An upload's path is //uploads/NAME. Text from `store.add` has a relative name.
    size        INTEGER,  -- The size, time and digest describe the version of the file that was chunked.
    modified_ns INTEGER,
    digest      TEXT,
    reader_version TEXT,  -- The file is read again when the version of the readers changes.
    first_chunk INTEGER,  -- A document's chunks have consecutive IDs, starting from this one.
    texts       INTEGER NOT NULL DEFAULT 0,  -- `texts` and `images` count the document's chunks.
    images      INTEGER NOT NULL DEFAULT 0,
    metadata    TEXT,     -- This JSON is the front matter, overridden by whatever the user has set.
    language    TEXT NOT NULL DEFAULT 'en',
    label       TEXT NOT NULL DEFAULT '',  -- The label is the document's title and running headers.
    error       TEXT,     -- The error says why the latest read failed. The chunks of an earlier read are kept.
    front_matter  TEXT,   -- This JSON is the metadata that the document gives itself.
    reversed_path TEXT NOT NULL DEFAULT ''  -- Its index finds the paths that end alike. See short_names.py.
);
CREATE INDEX documents_by_tail ON documents (reversed_path);

-- The metadata that the user has set on a file or on a folder, as JSON.
CREATE TABLE assignments (path TEXT PRIMARY KEY, metadata TEXT NOT NULL) WITHOUT ROWID;

-- What only the indexer needs to know of a document's file.
CREATE TABLE files (
    document_id INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    stamp       TEXT NOT NULL,  -- The stamp joins the file's size, times and inode, to detect a change.
    warning     TEXT            -- The warning says why the file may have been misread.
);

CREATE TABLE pages (
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    page        INTEGER NOT NULL,  -- A picture file has the one page 0.
    state       TEXT NOT NULL,     -- The pages in the state "unread" are waiting for OCR.
    hash        TEXT,              -- Only a page with no usable text layer has a hash.
    error       TEXT,
    PRIMARY KEY (document_id, page)
) WITHOUT ROWID;

CREATE INDEX unread_pages ON pages (state) WHERE state = 'unread';

-- The pictures that are stored inside a document. Those that are not read yet are waiting to be scanned.
CREATE TABLE figures (
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    hash        TEXT NOT NULL,
    is_read     INTEGER NOT NULL,
    PRIMARY KEY (document_id, hash)
) WITHOUT ROWID;

CREATE INDEX unread_figures ON figures (is_read) WHERE NOT is_read;

-- OCR results are cached by the hash of the page or figure, so that an edit does not repeat the OCR of the rest.
CREATE TABLE scans (
    hash    TEXT NOT NULL,
    reader  TEXT NOT NULL,  -- The reader is the version of the OCR, or "off".
    words   BLOB NOT NULL,  -- This JSON holds the frame, and then each line's words with their boxes.
    picture BLOB,
    PRIMARY KEY (hash, reader)
);

-- A chunk is never changed and its ID is never used again, so "all above this ID" means "all that is new".
CREATE TABLE chunks (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    modality    TEXT NOT NULL,
    hash        BLOB NOT NULL,  -- This is the hash of the content that is embedded.
    page        INTEGER,
    place       TEXT NOT NULL,
    line        INTEGER,
    headings    TEXT NOT NULL,  -- The headings are a JSON list.
    context     TEXT NOT NULL,  -- These headings are embedded and indexed before the text. A figure has its caption here.
    text        TEXT,
    boxes       BLOB NOT NULL,  -- Each box is four uint16, in ten-thousandths of the page.
    marks       BLOB NOT NULL,  -- Each mark is six uint16: a start and an end in the text, and then a box.
    picture     BLOB,           -- The picture is a thumbnail, which is embedded and shown.
    kind        TEXT NOT NULL DEFAULT 'text',
    page_label  TEXT
);
CREATE INDEX chunks_by_document ON chunks (document_id);
CREATE INDEX chunks_by_content ON chunks (modality, hash);

CREATE TABLE removals (id INTEGER PRIMARY KEY AUTOINCREMENT, chunk_id INTEGER NOT NULL);
CREATE TRIGGER log_removal AFTER DELETE ON chunks BEGIN
    INSERT INTO removals (chunk_id) VALUES (old.id);
END;

CREATE TABLE spaces (id TEXT PRIMARY KEY, descriptor TEXT NOT NULL);

-- Every chunk of this modality up to this ID has its vector in this space, so the backlog is sought above it.
CREATE TABLE filled (
    space_id TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    modality TEXT NOT NULL,
    upto     INTEGER NOT NULL,
    PRIMARY KEY (space_id, modality)
) WITHOUT ROWID;

-- Probes are a remote embedder's vectors for a few fixed inputs. They reveal a provider that swaps its model.
CREATE TABLE probes (fingerprint TEXT PRIMARY KEY, vectors BLOB NOT NULL);

-- Vectors are keyed by embedder and content, so the same text is never embedded twice.
CREATE TABLE vectors (
    id          INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    hash        BLOB NOT NULL,
    vector      BLOB NOT NULL,  -- The values are little-endian float32.
    UNIQUE (fingerprint, hash)
);

-- Each row links a chunk to its vector in one space. The chunks that have no row here are the backlog.
CREATE TABLE embeddings (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    space_id  TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    chunk_id  INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    vector_id INTEGER NOT NULL REFERENCES vectors,
    UNIQUE (chunk_id, space_id)
);
CREATE INDEX embeddings_by_space ON embeddings (space_id);
CREATE INDEX embeddings_by_vector ON embeddings (vector_id);

-- These vectors may have lost their last chunk. They stay until the run ends, since a renamed file needs them again.
CREATE TABLE orphans (vector_id INTEGER PRIMARY KEY);
CREATE TRIGGER note_orphan AFTER DELETE ON embeddings BEGIN
    INSERT OR IGNORE INTO orphans VALUES (old.vector_id);
END;

-- The conversations of the web UI. The owner is the name of the key that started it, or '' for the server's own.
CREATE TABLE conversations (id TEXT PRIMARY KEY, owner TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE turns (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    asked           REAL NOT NULL,  -- This is the time, in seconds since 1970.
    question        TEXT NOT NULL,
    filters         TEXT NOT NULL,  -- This JSON says which documents the question was limited to.
    state           TEXT NOT NULL,  -- The state is "asked", "answered", "failed" or "scrubbed".
    reply           TEXT            -- The reply is the answer as JSON, or the message of a failure.
);
CREATE INDEX turns_by_conversation ON turns (conversation_id);

-- The documents whose words a turn's answer may hold. The answer is wiped when one of them is deleted.
CREATE TABLE turn_sources (
    document_id INTEGER NOT NULL,
    turn_id     INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    PRIMARY KEY (document_id, turn_id)
) WITHOUT ROWID;
CREATE INDEX sources_by_turn ON turn_sources (turn_id);

-- The sign-ins to the web UI that were ended early. Each is kept until its cookie would have expired.
CREATE TABLE sign_outs (session TEXT PRIMARY KEY, expires INTEGER NOT NULL) WITHOUT ROWID;
