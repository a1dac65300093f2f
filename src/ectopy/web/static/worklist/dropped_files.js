// List the files of a drop, descending into directories.

async function readDirectory(directory) {
  const reader = directory.createReader(), entries = [];
  // readEntries returns one batch a call, and an empty batch at the end.
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return entries;
    entries.push(...batch);
  }
}

async function listEntryFiles(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const children = (await readDirectory(entry)).filter(({ name }) => !name.startsWith("."));
  return (await Promise.all(children.map(listEntryFiles))).flat();
}

/** Return `{ path, file }` for each file. Call it synchronously from the drop event's handler. */
export async function listDroppedFiles(dataTransfer) {
  const items = [...dataTransfer.items].filter(({ kind }) => kind === "file");
  const lists = items.map((item) => {
    const entry = item.webkitGetAsEntry(), file = item.getAsFile();
    return entry?.isDirectory ? listEntryFiles(entry) : [{ path: file.name, file }];
  });
  return (await Promise.all(lists)).flat();
}
