// A binary heap, whose first item is the least by `isBefore`.

export class Heap {
  #items = [];
  #isBefore;

  constructor(isBefore) {
    this.#isBefore = isBefore;
  }

  get first() {
    return this.#items[0];
  }

  /** Each item keeps its place in `heapIndex`, so that it can be removed without a search. */
  add(item) {
    this.#settle(item, this.#items.length);
  }

  remove(item) {
    const last = this.#items.pop();
    if (last !== item) this.#settle(last, item.heapIndex);
  }

  #settle(item, index) {
    const [items, isBefore] = [this.#items, this.#isBefore];
    const take = (from) => {
      (items[index] = items[from]).heapIndex = index;
      index = from;
    };
    while (index > 0 && isBefore(item, items[(index - 1) >> 1])) take((index - 1) >> 1);
    for (let child; (child = 2 * index + 1) < items.length; take(child)) {
      if (child + 1 < items.length && isBefore(items[child + 1], items[child])) child++;
      if (!isBefore(items[child], item)) break;
    }
    (items[index] = item).heapIndex = index;
  }
}
