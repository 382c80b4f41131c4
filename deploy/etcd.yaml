# For the etcd that runs inside Milvus. By default etcd keeps every old revision of a key,
# and refuses writes once they fill its quota. The values are those of Milvus's own install script.
auto-compaction-mode: revision
auto-compaction-retention: "1000"
quota-backend-bytes: 4294967296 # 4 GiB
