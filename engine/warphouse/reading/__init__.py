"""What all readers share: decoding files, finding tables among other text, and parsing cells."""
