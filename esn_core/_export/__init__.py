"""A model as C, as an FMU or as an ONNX graph, each written against the general form."""
