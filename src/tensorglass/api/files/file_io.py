"""The names that programs import from `tensorflow.python.lib.io.file_io`."""

from typing import Any

from tensorglass.api.files import gfile
from tensorglass.formats import files

FileIO = gfile.GFile
file_exists = gfile.Exists
is_directory = gfile.IsDirectory
stat = gfile.Stat
get_matching_files = gfile.Glob
list_directory = gfile.ListDirectory
walk = gfile.Walk
create_dir = gfile.MkDir
recursive_create_dir = gfile.MakeDirs
delete_file = gfile.Remove
delete_recursively = gfile.DeleteRecursively
copy = gfile.Copy
rename = gfile.Rename


def read_file_to_string(filename: files.Path, binary_mode: bool = False) -> Any:
    with FileIO(filename, "rb" if binary_mode else "r") as file:
        return file.read()


def write_string_to_file(filename: files.Path, file_content: str | bytes) -> None:
    with FileIO(filename, "w") as file:
        file.write(file_content)
