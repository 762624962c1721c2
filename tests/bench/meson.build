foreach program : ['first_head', 'peak', 'tags', 'zipf']
  executable(program, program + '.c', dependencies: libferry_dependency)
endforeach
