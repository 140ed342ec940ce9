// Nothing can interrupt a built-in function. So each that can make much of little first checks what it is about to make.
// A check that loops does so in JavaScript, under the limits of time and memory.
(function (mostText, mostValues, mostDepth, measureJSON) {
  "use strict";
  const { apply, construct } = Reflect;
  const { isArray } = Array;
  const { slice } = Array.prototype;
  const TypedArray = Object.getPrototypeOf(Uint8Array);

  function check(size, most) {
    if (size > most) throw new RangeError(`a size of ${size} is over the limit of ${most}`);
  }

  // asText does not copy what is text already.
  function asText(x) {
    return typeof x == "string" ? x : `${x}`;
  }

  function lengthOf(x) {
    return x == null ? 0 : x.length;
  }

  // wrap gives each method a function to call in its place: (original, this, arguments).
  function wrap(owner, names, call) {
    for (let i = 0; i < names.length; i++) {
      const original = owner[names[i]];
      Object.defineProperty(owner, names[i], {
        value: function () {
          return call(original, this, arguments);
        },
      });
    }
  }

  // guard checks the size that sizeOf finds in (this, arguments).
  function guard(owner, names, most, sizeOf) {
    wrap(owner, names, (original, self, args) => {
      check(sizeOf(self, args), most);
      return apply(original, self, args);
    });
  }

  function sum(list, sizeOf) {
    let total = 0;
    for (let i = 0; i < list.length; i++) total += sizeOf(list[i]);
    return total;
  }

  // Arrays. A sparse one has any length for no memory, and these go through all of it.
  const iterators = ["keys", "values", "entries", Symbol.iterator];
  const walkers = "copyWithin every fill filter find findIndex findLast findLastIndex flatMap forEach includes indexOf lastIndexOf map reduce " +
    "reduceRight reverse shift slice some sort splice unshift";
  const ownLength = (self) => lengthOf(self);
  const spreadLength = (x) => (isArray(x) ? x.length : 1);

  function flatLength(array, depth, level) {
    check(array.length, mostValues);
    check(level, mostDepth);
    return sum(array, (element) => (depth > 0 && isArray(element) ? flatLength(element, depth - 1, level + 1) : 1));
  }

  // join converts each object once, so that nested arrays take no longer than they would.
  function join(original, array, args) {
    const length = array.length;
    let size = length * (args[0] === undefined ? 1 : asText(args[0]).length || 1);
    let parts = array;
    for (let i = 0; i < length && size <= mostText; i++) {
      let element = array[i];
      if (typeof element == "object" && element !== null || typeof element == "function") {
        if (parts === array) parts = apply(slice, array, []);
        element = parts[i] = asText(element);
      }
      if (typeof element == "string") size += element.length;
    }
    check(size, mostText);
    return apply(original, parts, args);
  }

  const localLength = (array) => (check(array.length, mostValues), sum(array, (x) => (x == null ? 1 : x.toLocaleString().length)));
  guard(Array.prototype, walkers.split(" ").concat(iterators), mostValues, ownLength);
  guard(Array.prototype, ["concat"], mostValues, (array, args) => spreadLength(array) + sum(args, spreadLength));
  guard(Array.prototype, ["flat"], mostValues, (array, args) => flatLength(array, args[0] === undefined ? 1 : args[0], 0));
  guard(TypedArray.prototype, iterators, mostValues, ownLength);
  for (const prototype of [Array.prototype, TypedArray.prototype]) {
    wrap(prototype, ["join"], join);
    guard(prototype, ["toLocaleString"], mostText, localLength);
  }

  // What makes a list of the elements of an argument.
  const lengthAt = (index) => (_, args) => lengthOf(args[index]);
  const memberCount = (x) => (typeof x == "string" || x instanceof String || x instanceof TypedArray ? x.length : 0);
  guard(Array, ["from"], mostValues, lengthAt(0));
  guard(Function.prototype, ["apply"], mostValues, lengthAt(1));
  guard(Reflect, ["construct"], mostValues, lengthAt(1));
  guard(Reflect, ["apply"], mostValues, lengthAt(2));
  guard(Reflect, ["ownKeys"], mostValues, (_, args) => memberCount(args[0]));
  guard(Object, ["keys", "values", "entries", "assign", "getOwnPropertyNames", "getOwnPropertyDescriptors"], mostValues, (_, args) => sum(args, memberCount));

  for (const kind of ["Int8", "Uint8", "Uint8Clamped", "Int16", "Uint16", "Int32", "Uint32", "Float32", "Float64", ""]) {
    const name = kind ? kind + "Array" : "ArrayBuffer";
    const original = globalThis[name];
    const checked = function (first) {
      check((typeof first == "object" ? lengthOf(first) : +first) * (original.BYTES_PER_ELEMENT || 1), mostText);
      return construct(original, arguments, new.target);
    };
    checked.prototype = original.prototype;
    Object.defineProperty(checked, "name", { value: name });
    globalThis[name] = original.prototype.constructor = Object.setPrototypeOf(checked, original);
  }

  // Text.
  const textLength = (x) => asText(x).length;
  guard(String.prototype, ["repeat"], mostText, (text, args) => textLength(text) * args[0]);
  guard(String.prototype, ["padStart", "padEnd"], mostText, (_, args) => args[0]);
  guard(String.prototype, ["concat"], mostText, (text, args) => textLength(text) + sum(args, textLength));
  guard(String.prototype, [Symbol.iterator], mostValues, textLength);
  guard(String, ["raw"], mostText, (_, args) => {
    check(args[0].raw.length, mostValues);
    return sum(args[0].raw, textLength) + sum(apply(slice, args, [1]), textLength);
  });
  // These give up to 18 characters for one.
  guard(String.prototype, ["normalize"], mostValues, textLength);
  guard(globalThis, ["encodeURI", "encodeURIComponent", "escape"], mostValues, (_, args) => textLength(args[0]));

  // countMatches stops once there are too many.
  function countMatches(text, pattern) {
    let count = 0;
    if (pattern instanceof RegExp) {
      const all = new RegExp(pattern, pattern.global ? pattern.flags : pattern.flags + "g");
      for (let match; count <= mostValues && (match = all.exec(text)); count++) {
        if (match[0] == "") all.lastIndex++;
      }
      return count;
    }
    if (pattern == "") return text.length;
    for (let at = text.indexOf(pattern); count <= mostValues && at >= 0; count++) at = text.indexOf(pattern, at + pattern.length);
    return count;
  }

  const pieceCount = (text, pattern) => (text.length <= mostValues ? 0 : countMatches(text, pattern));
  guard(RegExp.prototype, [Symbol.split], mostValues, (pattern, args) => pieceCount(asText(args[0]), pattern));
  guard(RegExp.prototype, [Symbol.match, Symbol.matchAll], mostValues, (pattern, args) => (pattern.global ? pieceCount(asText(args[0]), pattern) : 1));
  guard(String.prototype, ["split"], mostValues, (text, args) => {
    const isCheap = args[0] === undefined || args[0] instanceof RegExp || args[1] <= mostValues;
    return isCheap ? 0 : pieceCount(asText(text), asText(args[0]));
  });

  // checkedReplacement returns what to replace with. It counts the matches only if the worst case is too large.
  function checkedReplacement(text, pattern, isGlobal, replacement) {
    let size = text.length;
    if (typeof replacement == "function") {
      check(isGlobal ? pieceCount(text, pattern) : 1, mostValues);
      return function () {
        const piece = asText(apply(replacement, undefined, arguments));
        size += piece.length - arguments[0].length;
        check(size, mostText);
        return piece;
      };
    }
    const template = asText(replacement);
    const references = template.includes("$") ? countMatches(template, "$") : 0;
    const quotesRest = references > 0 && (template.includes("$`") || template.includes("$'"));
    const sizeFor = (matches) => size + matches * template.length + references * (quotesRest ? matches : 1) * size;
    let matches = isGlobal ? size + 1 : 1;
    if (isGlobal && (matches > mostValues || sizeFor(matches) > mostText)) matches = countMatches(text, pattern);
    check(matches, mostValues);
    check(sizeFor(matches), mostText);
    return template;
  }

  wrap(RegExp.prototype, [Symbol.replace], (original, pattern, args) => {
    const text = asText(args[0]);
    return apply(original, pattern, [text, checkedReplacement(text, pattern, pattern.global, args[1])]);
  });
  for (const name of ["replace", "replaceAll"]) {
    wrap(String.prototype, [name], (original, text, args) => {
      if (text == null || args[0] != null && args[0][Symbol.replace]) return apply(original, text, args);
      return apply(original, text, [args[0], checkedReplacement(asText(text), asText(args[0]), name == "replaceAll", args[1])]);
    });
  }

  // JSON.
  guard(JSON, ["parse"], mostValues, (_, args) => {
    const text = asText(args[0]);
    if (text.length <= mostDepth) return 0;
    const shape = measureJSON(text);
    check(shape[1], mostDepth);
    return shape[0];
  });

  wrap(JSON, ["stringify"], (original, self, args) => {
    const value = args[0], replacer = args[1], space = args[2];
    const open = [], indent = space ? 10 : 0;
    const names = isArray(replacer) ? new Set(replacer.map(String)) : null;
    let size = 0;
    function count(key, member) {
      if (typeof replacer == "function") member = apply(replacer, this, [key, member]);
      if (names && open.length > 0 && !isArray(this) && !names.has(key)) return undefined;
      while (open.length > 0 && open[open.length - 1] !== this) open.pop();
      size += (isArray(this) ? 2 : key.length + 4) + (typeof member == "string" ? member.length : 0) + indent * open.length;
      check(size, mostText);
      if (typeof member == "object" && member !== null) {
        check(isArray(member) ? member.length : memberCount(member), mostValues);
        check(open.push(member), mostDepth);
      }
      return member;
    }
    const text = apply(original, self, [value, count, space]);
    return names ? apply(original, self, args) : text; // a list of names also gives their order
  });
});
