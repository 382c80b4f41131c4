"""What a person does with files, for which Playwright has no call."""

_HAND_OVER = """([name, bytes, how]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    const options = { dataTransfer: data, clipboardData: data, bubbles: true, cancelable: true };
    document.body.dispatchEvent(how === "drop" ? new DragEvent(how, options) : new ClipboardEvent(how, options));
}"""


def drop(page, name, data, how="drop"):
    page.evaluate(_HAND_OVER, [name, list(data), how])


def drop_from_disk(page, path):
    """A real drag from outside the browser, which is the only way to drop a folder."""
    session, data = page.context.new_cdp_session(page), {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
