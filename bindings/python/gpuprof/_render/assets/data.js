// Unpacks what html_data.py packed.

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpackColumn(base64) {
  const planes = await inflate(base64);
  const count = planes.length / 8;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0, at = 0; plane < 8; plane++) {
    for (let i = 0; i < count; i++) bytes[8 * i + plane] = planes[at++];
  }
  return new Float64Array(bytes.buffer);
}

const TEXT_KEYS = new Set(["kind", "name"]);

/** A kind has the columns of its CSV, and its table, kernel, origin, range, label and colour. */
function makeKind(data, table, keys, cells) {
  const kind = { table };
  keys.forEach((key, at) => {
    kind[key] = TEXT_KEYS.has(key) ? cells[at] : cells[at] === "" ? null : Number(cells[at]);
  });
  kind.kernel = data.kernels[kind.kernel_row];
  kind.origin = data.origins[kind.origin_row] ?? {};
  kind.range = data.ranges[kind.range_row];
  if (table === "launches") {
    kind.label = kind.kernel.label;
    kind.color = kernelColor(kind.kernel_row);
  } else if (table === "transfers") {
    kind.label = kind.kind === "memset" ? "memset" : `copy ${spaced(kind.kind)}`;
    kind.color = data.idleColors.copy;
  } else {
    kind.label = kind.name || spaced(kind.kind);
    kind.color = data.idleColors[kind.kind] ?? "#8a919c";
  }
  return kind;
}

/** Gives the summary, with `kinds`, and `events`: an array for each column. */
async function unpack(root) {
  const packed = JSON.parse(root.querySelector("script.data").textContent);
  const data = JSON.parse(new TextDecoder().decode(await inflate(packed.summary)));
  const columns = Object.entries(packed.columns).map(async ([name, base64]) => {
    return [name, await unpackColumn(base64)];
  });
  data.events = Object.fromEntries(await Promise.all(columns));

  // A start is stored as the step from the one before, and a kind as its place in its table.
  const { kind, start } = data.events;
  for (let i = 1; i < start.length; i++) start[i] += start[i - 1];
  data.kinds = [];
  let first = 0;
  for (const [name, table] of Object.entries(data.tables)) {
    table.first = first;
    first += table.events;
    for (let i = table.first; i < first; i++) kind[i] += data.kinds.length;
    for (const cells of table.rows) data.kinds.push(makeKind(data, name, table.keys, cells));
  }
  data.events.kind = Uint32Array.from(kind);
  return data;
}

