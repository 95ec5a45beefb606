# Sums and messages over the nodes of a graph. A row that nothing reaches is 0.

- op: segment_sum
  namespace: geometric
  args: (Tensor data, Indices segment_ids)
  doc: Row i is the sum of the rows of data whose segment is i.
  domain: numeric
  composite: true

- op: segment_mean
  namespace: geometric
  args: (Tensor data, Indices segment_ids)
  doc: Row i is the mean of the rows of data whose segment is i.
  domain: numeric
  composite: true

- op: segment_max
  namespace: geometric
  args: (Tensor data, Indices segment_ids)
  doc: Row i holds the maxima of the rows of data whose segment is i.
  domain: ordered
  composite: true

- op: segment_min
  namespace: geometric
  args: (Tensor data, Indices segment_ids)
  doc: Row i holds the minima of the rows of data whose segment is i.
  domain: ordered
  composite: true

- op: send_u_recv
  namespace: geometric
  args: (Tensor x, Indices src_index, Indices dst_index, str reduce_op="sum", int? out_size=None)
  doc: >
    Sends a row of x along each edge, and gives each node the "sum", "mean", "max" or "min" of what
    it receives. There are as many nodes as rows of x, unless out_size is positive.
  domain: numeric
  composite: true

- op: send_ue_recv
  namespace: geometric
  args: (Tensor x, Tensor y, Indices src_index, Indices dst_index, str message_op="add", str reduce_op="sum", int? out_size=None)
  doc: send_u_recv, where each message first meets its edge's row of y by "add", "sub", "mul" or "div".
  domain: numeric
  composite: true

- op: send_uv
  namespace: geometric
  args: (Tensor x, Tensor y, Indices src_index, Indices dst_index, str message_op="add")
  doc: For each edge, the row of x at its source combined with the row of y at its destination.
  domain: numeric
  composite: true
