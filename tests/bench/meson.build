foreach program : ['first_head', 'peak', 'tags', 'terms', 'zipf']
  executable(program, program + '.c', dependencies: libferry_dependency)
endforeach
