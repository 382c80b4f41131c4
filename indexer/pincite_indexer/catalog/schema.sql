-- The catalog is the store's only truth. The keyword and vector indexes are derived from it.

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Each value that the counters of three tables have had, with a random token. A derived index remembers the row that it
-- has read up to, and is trusted only by a catalog that has that row.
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
    skipped TEXT NOT NULL,  -- JSON: how many entries were passed over, by cause
    inode   TEXT NOT NULL   -- tells a folder that was emptied from the bare mount point of an absent drive
) WITHOUT ROWID;

-- The drives that were mounted below a root, each with its device and inode.
CREATE TABLE mounts (path TEXT PRIMARY KEY, inode TEXT NOT NULL) WITHOUT ROWID;

-- The roots whose sync has begun and not ended, each with the options of that run, as JSON. A server finishes these.
CREATE TABLE unfinished (path TEXT PRIMARY KEY, options TEXT NOT NULL) WITHOUT ROWID;

-- What the ignore rules kept out at the last sync, for `pincite status`.
CREATE TABLE ignored (path TEXT PRIMARY KEY, rule TEXT NOT NULL) WITHOUT ROWID;

-- What `pincite remove` forgot, with enough to know it again under another name. No text can be read back from this.
CREATE TABLE tombstones (
    path       TEXT PRIMARY KEY,
    is_folder  INTEGER NOT NULL DEFAULT 0,
    is_deleted INTEGER NOT NULL DEFAULT 0,  -- a sync has seen that it is no longer at this path
    stamp      TEXT,  -- as in `files`
    identity   TEXT,  -- its inode and time of birth
    place      TEXT,  -- its name, and the identity of its folder
    digest     TEXT,  -- of its bytes
    simhash    BLOB   -- of its terms
) WITHOUT ROWID;

CREATE TABLE documents (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    path        TEXT NOT NULL UNIQUE,  -- an upload's is //uploads/NAME, wherever the store is
    size        INTEGER,  -- these four describe the version whose chunks we hold
    modified_ns INTEGER,
    digest      TEXT,
    reader_version      TEXT,     -- how it was read; under another reader_version it is read again
    first_chunk INTEGER,  -- its chunks' IDs are consecutive
    texts       INTEGER NOT NULL DEFAULT 0,  -- how many it has of each modality
    images      INTEGER NOT NULL DEFAULT 0,
    metadata    TEXT,     -- JSON, of a document that a caller added; its path is then a name, and not absolute
    language    TEXT NOT NULL DEFAULT 'en',
    label       TEXT NOT NULL DEFAULT '',  -- its title and running heads
    error       TEXT      -- why the latest try failed; the chunks of an earlier one stay
);

-- What only the indexer needs to know of a document's file.
CREATE TABLE files (
    document_id INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    stamp       TEXT NOT NULL,  -- its size, times and inode; if any has changed, the file may have
    warning     TEXT            -- a doubt about how it was read
);

CREATE TABLE pages (
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    page        INTEGER NOT NULL,  -- 0 for a picture file
    state       TEXT NOT NULL,     -- "unread" is the backlog of OCR
    hash        TEXT,              -- of a page that has no usable text layer
    error       TEXT,
    PRIMARY KEY (document_id, page)
) WITHOUT ROWID;

CREATE INDEX unread_pages ON pages (state) WHERE state = 'unread';

-- What OCR made of a page, by the page's hash, so that an edit elsewhere in its file does not read it again.
CREATE TABLE scans (
    hash    TEXT NOT NULL,
    reader  TEXT NOT NULL,  -- the OCR's version, or "off"
    words   BLOB NOT NULL,  -- JSON: the frame, then each line's words with their boxes
    picture BLOB,
    PRIMARY KEY (hash, reader)
);

-- A chunk is never changed and its ID is never used again, so "all above this ID" means "all that is new".
CREATE TABLE chunks (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    modality    TEXT NOT NULL,
    hash        BLOB NOT NULL,  -- of what is embedded
    page        INTEGER,
    place       TEXT NOT NULL,
    line        INTEGER,
    headings    TEXT NOT NULL,  -- JSON
    context     TEXT NOT NULL,  -- headings that are embedded and indexed before the text
    text        TEXT,
    boxes       BLOB NOT NULL,  -- rows of four uint16, in ten-thousandths of the page
    marks       BLOB NOT NULL,  -- rows of six: start and end in the text, then a box
    picture     BLOB            -- a small copy, for embedding and for thumbnails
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

-- A remote embedder's vectors for a few fixed inputs, by which a swapped model is caught.
CREATE TABLE probes (fingerprint TEXT PRIMARY KEY, vectors BLOB NOT NULL);

-- Keyed by embedder and content, so the same text is never embedded twice, wherever it stands.
CREATE TABLE vectors (
    id          INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    hash        BLOB NOT NULL,
    vector      BLOB NOT NULL,  -- little-endian float32
    UNIQUE (fingerprint, hash)
);

-- Which chunk has which vector in which space. A chunk that has no row here is the backlog.
CREATE TABLE embeddings (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    space_id  TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    chunk_id  INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    vector_id INTEGER NOT NULL REFERENCES vectors,
    UNIQUE (chunk_id, space_id)
);
CREATE INDEX embeddings_by_space ON embeddings (space_id);
CREATE INDEX embeddings_by_vector ON embeddings (vector_id);

-- Vectors that may have lost their last chunk. They stay until the run ends, since a rename brings the text back.
CREATE TABLE orphans (vector_id INTEGER PRIMARY KEY);
CREATE TRIGGER note_orphan AFTER DELETE ON embeddings BEGIN
    INSERT OR IGNORE INTO orphans VALUES (old.vector_id);
END;
