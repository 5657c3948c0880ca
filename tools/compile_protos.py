"""Compiles the .proto files into the descriptor set that `tensorglass.proto` loads.

Run it after editing a file in src/tensorglass/proto/schema:

    python tools/compile_protos.py [OUTPUT]
"""

import subprocess
import sys
from pathlib import Path

SCHEMA = Path(__file__).resolve().parents[1] / "src" / "tensorglass" / "proto" / "schema"


def main() -> int:
    output = sys.argv[1] if len(sys.argv) > 1 else SCHEMA / "descriptors.pb"
    sources = sorted(path.name for path in SCHEMA.glob("*.proto"))
    options = [f"--proto_path={SCHEMA}", "--include_imports", f"--descriptor_set_out={output}"]
    return subprocess.call([sys.executable, "-m", "grpc_tools.protoc", *options, *sources])


if __name__ == "__main__":
    sys.exit(main())
